package wire

import (
	"context"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
)

// These failures cannot be had on loopback.
func TestFailuresOfTheNetworkAreExplained(t *testing.T) {
	for want, cause := range map[string]error{
		"the host name mastr cannot be resolved (no such host): check": &net.DNSError{Name: "mastr", Err: "no such host", IsNotFound: true},
		"there is no route to mastr:4515: check":                       os.NewSyscallError("connect", syscall.EHOSTUNREACH),
		"mastr:4515 does not answer: check":                            context.DeadlineExceeded,
	} {
		if err := explain("mastr:4515", &net.OpError{Op: "dial", Net: "tcp", Err: cause}); !strings.HasPrefix(err.Error(), want) || IsMistake(err) {
			t.Errorf("got %q, want %q and another try", err, want)
		}
	}
}
