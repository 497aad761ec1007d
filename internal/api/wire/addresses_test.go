package wire

import "testing"

func TestIsLoopback(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1:4515": true, "127.8.0.1": true, "LocalHost:4515": true, "localhost": true, "0.0.0.0:4515": true,
		"[::1]:4515": true, "[::1]": true, "::1": true, "[::]:4515": true, "[::ffff:127.0.0.1]:4515": true,
		"192.0.2.1:4515": false, "2001:db8::1": false, "localhost.example.com:4515": false, "": false,
	} {
		if got := IsLoopback(address); got != want {
			t.Errorf("IsLoopback(%q) = %v", address, got)
		}
	}
}
