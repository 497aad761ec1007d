package postgres

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"

	"kmaster/test/must"
)

func TestSCRAMKeysAreThoseOfTheExampleInRFC7677(t *testing.T) {
	salt, err := base64.StdEncoding.DecodeString("W22ZaJ0SNY7soEsUEjb6gQ==")
	must.Succeed(t, err)
	const want = "SCRAM-SHA-256$4096:W22ZaJ0SNY7soEsUEjb6gQ==$WG5d8oPm3OtcPnkdi4Uo7BkeZkBFzpcXkuLmtbsT4qY=:wfPLwcE6nTWhTAmQ7tl2KeoiWGPlZqQxSrmfPwDl2dU="
	if got, err := password("pencil").scram(salt, 4096); got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAHashMatchesOnlyItsPasswordAndItsMethod(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("ab1 $:'\\é\u00a0\u2168\a")
	for range 20 {
		secret := password("md5") // which Salt would take for a hash
		for range random.IntN(12) {
			secret += password(alphabet[random.IntN(len(alphabet))])
		}
		for how, other := range map[method]method{md5Method: scramMethod, scramMethod: md5Method} {
			hash, err := secret.hash("app", how)
			must.Succeed(t, err)
			if methodOf(hash) != how || !secret.matches("app", hash, "") || !secret.matches("app", hash, how) || !password(hash).matches("app", hash, other) {
				t.Errorf("%q does not match %s", secret, hash)
			}
			if (secret+"x").matches("app", hash, "") || secret.matches("app", hash, other) || secret.matches("app", "", "") || password("").matches("app", hash, "") {
				t.Errorf("more than %q matches %s", secret, hash)
			}
		}
	}
}

func TestAHashWithTooManyRoundsIsNotComputed(t *testing.T) {
	hash, err := password("x").hash("app", scramMethod)
	must.Succeed(t, err)
	if password("x").matches("app", strings.Replace(hash, "$4096:", "$2000000000:", 1), "") {
		t.Error("it matches")
	}
}
