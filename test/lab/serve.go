//go:build lab

package lab

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"testing"

	"kmaster/test/must"

	"golang.org/x/sys/unix"
)

// Serve offers a handler to the lab's nodes, and to nothing else, until the test ends. It returns the base URL.
func (l *Lab) Serve(t testing.TB, handler http.Handler) string {
	t.Helper()
	server := &httptest.Server{Config: &http.Server{Handler: handler}}
	failure := make(chan error)
	go func() {
		// Never unlocked: the thread ends with this goroutine, so nothing else runs in the lab's network.
		runtime.LockOSThread()
		var err error
		server.Listener, err = l.listenOnBridge()
		failure <- err
	}()
	must.Succeed(t, <-failure)
	server.Start()
	t.Cleanup(server.Close)
	return server.URL
}

// listenOnBridge moves the calling thread into the bridge's network namespace, where the socket then stays.
func (l *Lab) listenOnBridge() (net.Listener, error) {
	namespace, err := os.Open("/run/netns/" + l.name)
	if err != nil {
		return nil, err
	}
	defer namespace.Close()
	if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
		return nil, err
	}
	return net.Listen("tcp", "10.77.0.1:0")
}
