package source

import (
	"strings"
	"testing"

	"kmaster/minion/system/process"
)

func TestOnlyGoodSignaturesCount(t *testing.T) {
	const good, expired = "[GNUPG:] GOODSIG 1 a\n[GNUPG:] VALIDSIG SUB 0 AA\n", "[GNUPG:] EXPKEYSIG 2 b\n[GNUPG:] VALIDSIG BB 0 BB\n"
	for _, c := range []struct {
		status, refusal string
		Signatures
	}{
		{status: good},
		{status: expired, refusal: "no valid key"},
		{status: "", refusal: "no valid key"},
		{status: good + "[GNUPG:] BADSIG 2 b\n", refusal: "does not match"},
		{status: "[GNUPG:] NO_PUBKEY 2\n" + good, Signatures: Signatures{ByAny: []string{"bb", "a a"}}},
		{status: good + expired, Signatures: Signatures{ByAll: []string{"AA", "BB"}}, refusal: "is by BB"},
		{status: good + expired, Signatures: Signatures{ByAny: []string{"BB"}}, refusal: "signed_by_any"},
	} {
		if err := c.judge(process.Result{Stdout: c.status}); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%q: got %v, want %q", c.status, err, c.refusal)
		}
	}
}

func TestTextAroundASignedMessageIsFound(t *testing.T) {
	const message = "-----BEGIN PGP SIGNED MESSAGE-----\r\n\r\nx\r\n-----BEGIN PGP SIGNATURE-----\r\n-----END PGP SIGNATURE-----\r\n"
	for text, want := range map[string]bool{message: false, "\x90binary": false, "y\n" + message: true, message + "y": true, message + message: true} {
		if hasUnsignedText(text) != want {
			t.Errorf("%q: want %t", text, want)
		}
	}
}
