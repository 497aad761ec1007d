package wire

import (
	"fmt"
	"testing"

	"google.golang.org/grpc/status"
)

func TestTheNewestCommonProtocolIsAgreed(t *testing.T) {
	for _, c := range []struct{ master, caller, want string }{
		{"1", "1", "1"},
		{"1-3", "1", "1"},
		{"1", "1-3", "1"},
		{"2-4", "1-3", "3"},
		{"1", "2-3", "the master speaks protocol 1, and this program speaks 2-3: upgrade the master"},
		{"2-3", "1", "the master speaks protocol 2-3, and this program speaks 1: upgrade this program"},
	} {
		master, _ := parseProtocols(c.master)
		caller, _ := parseProtocols(c.caller)
		agreed, err := agree(master, caller)
		got := fmt.Sprint(agreed)
		if err != nil {
			got = status.Convert(err).Message()
		}
		if got != c.want {
			t.Errorf("master %s, caller %s: %s", c.master, c.caller, got)
		}
	}
	for _, text := range []string{"", "one", "-1", "1-", "3-1", "1-2-3", "1,1", "4294967297"} {
		if p, ok := parseProtocols(text); ok {
			t.Errorf("%q is read as %s", text, p)
		}
	}
	if CheckProtocol(Protocol) != nil || CheckProtocol(Protocol+1) == nil || CheckProtocol(0) == nil {
		t.Error("a node must take its own protocol from a master, and no other")
	}
}
