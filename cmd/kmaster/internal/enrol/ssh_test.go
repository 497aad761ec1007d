package enrol

import (
	"strings"
	"testing"

	"kmaster/internal/api/pki"
	"kmaster/test/must"
)

func TestTheHostComesAfterTheOptions(t *testing.T) {
	args := SSH{Config: "config", Options: []string{"ConnectTimeout=5"}}.arguments(must.Get(ParseHost("me@corp@[fd00::1]:2222")))
	must.Equal(t, "the arguments", strings.Join(args, " "),
		"-T -o RemoteCommand=none -o BatchMode=yes -o ConnectTimeout=5 -F config -l me@corp -p 2222 -- fd00::1 "+remoteCommand)
}

func TestASummaryHasNoToken(t *testing.T) {
	token := pki.NewToken(pki.Pin(strings.Repeat("a", 64)))
	must.Equal(t, "the summary", summary("1\n2\n3\r\n\n4\ntoken: "+token.Encode()+"\n"), "2 3 4 token: TOKEN")
}
