package secret

import (
	"strings"
	"testing"

	"filippo.io/age"
	"pgregory.net/rapid"
)

func newIdentity(t *testing.T) *age.X25519Identity {
	t.Helper()
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	return identity
}

func TestAValueSurvivesWithinAnyTextAndDamageShowsWithoutTheKey(t *testing.T) {
	identity := newIdentity(t)
	decrypt := func(c Ciphertext) (string, error) { return c.Decrypt(identity) }
	rapid.Check(t, func(t *rapid.T) {
		plain := rapid.SliceOfN(rapid.Byte(), 1, 300).Draw(t, "value")
		text, err := Encrypt(identity.Recipient(), plain)
		if err != nil || !strings.HasPrefix(text, prefix+ageHeader) {
			t.Fatal(text, err)
		}
		if got, fault := Replace("user:"+Stamp(text)+"_x@host", decrypt); fault != nil || got != "user:"+string(plain)+"_x@host" {
			t.Fatalf("got %q, %v", got, fault)
		}
		if _, fault := Replace(text, decrypt); fault == nil {
			t.Fatal("decrypted without a stamp")
		}
		if parsed, _ := Parse(text); len(parsed.StandIn()) != max(len(plain), 8) {
			t.Fatalf("the stand-in %s for %d bytes", parsed.StandIn(), len(plain))
		}
		at := rapid.IntRange(len(prefix), len(text)-1).Draw(t, "at")
		for _, damaged := range []string{text[:at], text[:at] + text[at+1:], text[:at] + " " + text[at:], text[len(prefix):], strings.ToUpper(text)} {
			if _, fault := Replace(Stamp(damaged), func(Ciphertext) (string, error) { return "", nil }); fault == nil || !Holds(damaged) {
				t.Fatalf("%s passes", damaged)
			}
		}
	})
}

func TestRefusalsNameTheirCause(t *testing.T) {
	identity := newIdentity(t)
	largest, err := Encrypt(identity.Recipient(), make([]byte, MaxSize))
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := Parse(largest)
	if err != nil || len(parsed.StandIn()) != MaxSize {
		t.Fatal(err, len(parsed.StandIn()))
	}
	second := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		"secret size limit of 64 KiB": second(Encrypt(identity.Recipient(), make([]byte, MaxSize+1))),
		"is empty":                    second(Encrypt(identity.Recipient(), nil)),
		"another cluster":             second(parsed.Decrypt(newIdentity(t))),
		"has format 2":                second(Parse(strings.Replace(largest, "1_", "2_", 1))),
		"not a public key":            second(ParseRecipient(identity.String())),
	} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(strings.ToUpper(err.Error()), "AGE-SECRET") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
