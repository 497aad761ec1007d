package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"syscall"
)

// listen opens the port that the named flag gives.
func listen(ctx context.Context, flag, address string) (net.Listener, error) {
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, fmt.Errorf("%s %q is not HOST:PORT: write it as 127.0.0.1:4515, or as 0.0.0.0:4515 for every interface", flag, address)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	_, unresolved := errors.AsType[*net.DNSError](err)
	switch {
	case err == nil:
		return listener, nil
	case errors.Is(err, syscall.EADDRINUSE):
		err = fmt.Errorf("the port is in use: stop the program that has it, which may be another master, or choose another with %s", flag)
	case errors.Is(err, syscall.EACCES):
		err = fmt.Errorf("only root may use that port: choose one above 1023 with %s", flag)
	case unresolved, errors.Is(err, syscall.EADDRNOTAVAIL):
		err = fmt.Errorf("this machine has no such address: give %s one of its own, or 0.0.0.0 for all", flag)
	}
	return nil, fmt.Errorf("cannot listen on %s: %w", address, err)
}
