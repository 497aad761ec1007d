package api

import (
	"testing"

	"kmaster/internal/api/pki"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/test/must"
)

func TestAJoinFromAfarNeedsAnAddressThatOthersCanReach(t *testing.T) {
	for address, want := range map[string]string{"127.0.0.1:4515": "loopback address", "a:1,b:2": "not one HOST:PORT", "a\nb:1": "not one HOST:PORT"} {
		must.FailWith(t, checkJoinRequest(&storepb.JoinRequest{Id: pki.NewID(), Address: address, Proof: "p"}, "192.0.2.7"), want)
	}
}
