package savedplan

import (
	"bytes"
	"crypto/sha256"
	"testing"

	"kmaster/minion/host"
)

// A saved plan outlasts an upgrade, and this text has the Go names of the steps and their fields.
func TestTheHashedTextOfEachStepIsAStoredFormat(t *testing.T) {
	owner := host.Owner{UID: 1, GID: 2}
	for text, step := range map[string]host.Step{
		`write "/f" -rw-r----- {1 2}`: host.WriteFile{Path: "/f", Mode: 0o640, Owner: owner, Content: host.Text("x")},
		`touch "/f"`:                  host.SetTimes{Path: "/f"},
		`host.MakeDir{Path:"/d", Mode:0x1ed, Owner:host.Owner{UID:1, GID:2}}`:       host.MakeDir{Path: "/d", Mode: 0o755, Owner: owner},
		`host.MakeLink{Path:"/l", Target:"t", Owner:host.Owner{UID:1, GID:2}}`:      host.MakeLink{Path: "/l", Target: "t", Owner: owner},
		`host.SetAttributes{Path:"/f", Mode:0x180, Owner:host.Owner{UID:1, GID:2}}`: host.SetAttributes{Path: "/f", Mode: 0o600, Owner: owner},
		`host.Remove{Path:"/f"}`:        host.Remove{Path: "/f"},
		`host.Move{From:"/a", To:"/b"}`: host.Move{From: "/a", To: "/b"},
	} {
		var c change
		c.hashes[steps] = sha256.New()
		c.add(step)
		if want := sha256.Sum256([]byte(text + "\n")); !bytes.Equal(c.hashes[steps].Sum(nil), want[:]) {
			t.Errorf("%T is not hashed as %s", step, text)
		}
	}
}
