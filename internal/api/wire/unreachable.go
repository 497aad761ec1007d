package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"

	"kmaster/internal/api/pki"
)

// ErrNotAMaster means that what answers at an address does not talk like any master.
var ErrNotAMaster = errors.New("not a kmaster master")

// IsMistake reports whether a connection failed for a cause that someone has to mend: trying again will not.
func IsMistake(err error) bool {
	return errors.Is(err, ErrNotAMaster) || errors.Is(err, pki.ErrUntrusted) || errors.Is(err, pki.ErrClock)
}

// Silent is the failure of an address from which nothing has come.
func Silent(address string) error {
	return fmt.Errorf("%s does not answer: check the address, and that no firewall blocks its port", address)
}

func hungUp(address string) error {
	return fmt.Errorf("%s closed the connection: if that lasts, check that the port is the one of `kmaster serve --listen`", address)
}

// explain words the failure of a dial or a handshake for someone who has typed the address.
func explain(address string, err error) error {
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	operation, isOperation := errors.AsType[*net.OpError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case isLookup:
		return fmt.Errorf("the host name %s cannot be resolved (%s): check its spelling and this machine's DNS, or use an IP address", lookup.Name, lookup.Err)
	case errors.Is(err, syscall.ECONNREFUSED):
		return fmt.Errorf("nothing listens at %s (connection refused): %s", address, adviceOnRefusal(address))
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return fmt.Errorf("there is no route to %s: check the address, that the machine is up, and that no firewall blocks its port", address)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, syscall.ETIMEDOUT):
		return Silent(address)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return hungUp(address)
	case notTLS, isOperation && (operation.Op == "remote error" || operation.Op == "local error"): // how crypto/tls reports an alert
		return fmt.Errorf("what answers at %s is %w: check that the port is the one of `kmaster serve --listen` (by default 4515)", address, ErrNotAMaster)
	}
	return fmt.Errorf("%s: %w", address, err)
}

func adviceOnRefusal(address string) string {
	// A master with the default --listen refuses the rest of 127.0.0.0/8, where Debian puts a machine's own name.
	if IsLoopback(address) && (!strings.HasPrefix(address, "127.") || strings.HasPrefix(address, "127.0.0.1:")) {
		return "start `kmaster serve` on this machine, or give the address of the one where it runs"
	}
	return "check that `kmaster serve` runs there, with a --listen such as 0.0.0.0:4515; by default only its own machine can reach it"
}
