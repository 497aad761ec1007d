package hostname_test

import (
	"strings"
	"testing"

	"kmaster/internal/base/hostname"
	"kmaster/test/must"
)

func TestEachNameHasOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"\tAPI.Example.com.\t": "api.example.com", "*.example.com": "*.example.com",
		"2001:DB8:0::1": "2001:db8::1", "::ffff:192.0.2.1": "192.0.2.1",
	} {
		must.Equal(t, text, must.Get(hostname.Clean(text)), want)
	}
}

func TestWhatIsNoNameIsRefused(t *testing.T) {
	for _, text := range []string{"", "a b", "a..b", "a.*.b", "a:443", "fe80::1%eth0", strings.Repeat("a", 254)} {
		_, err := hostname.Clean(text)
		must.FailWith(t, err, "is not a DNS name or an IP address")
	}
}
