package minion

import (
	"strings"
	"testing"

	"kmaster/internal/salt/value"
	"kmaster/minion/system/grains"
)

func TestTheAddressThatReachedTheMasterComesFirst(t *testing.T) {
	found := value.NewDict("ipv4", value.NewList("10.0.2.15", "127.0.0.1", "192.0.2.7"), "ipv6", value.NewList("2001:db8::7", "fe80::1"))
	for local, want := range map[string]string{
		"192.0.2.7": "192.0.2.7 10.0.2.15 2001:db8::7",
		"127.0.0.1": "10.0.2.15 192.0.2.7 2001:db8::7",
	} {
		if got := strings.Join(withFirst(grains.OwnAddresses(found), local), " "); got != want {
			t.Errorf("from %s: got %s, want %s", local, got, want)
		}
	}
}
