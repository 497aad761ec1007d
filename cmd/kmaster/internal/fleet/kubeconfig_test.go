package fleet

import (
	"testing"

	"kmaster/test/must"
)

func TestOnlyABareHostGetsTheUsualPort(t *testing.T) {
	for server, want := range map[string]string{
		"API.example.com": "https://api.example.com:6443", "2001:db8::1": "https://[2001:db8::1]:6443",
		"api:8443": "https://api:8443", "https://api/k8s": "https://api/k8s",
	} {
		must.Equal(t, server, must.Get(serverURL(server)), want)
	}
	for _, server := range []string{"", "http://api", "a b"} {
		_, err := serverURL(server)
		must.FailWith(t, err, "is not a host")
	}
}
