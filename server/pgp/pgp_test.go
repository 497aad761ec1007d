package pgp_test

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"kmaster/internal/salt/secret"
	"kmaster/server/pgp"
	"kmaster/test/must"
	"kmaster/test/pgptest"
)

func TestDecrypt(t *testing.T) {
	ours, other := pgptest.NewKey(t), pgptest.NewKey(t)
	keys := []*pgp.Key{must.Get(pgp.ParseKey([]byte("\ufeff" + strings.ReplaceAll(ours.Private(), "\n", "\r\n"))))}
	must.Equal(t, "the value", must.Get(pgp.Decrypt(ours.Message("a\x00\xff\r\n"), keys)), "a\x00\xff\r\n")

	_, err := pgp.Decrypt(other.Message("a"), keys)
	must.FailWith(t, err, "kmaster keys import")
	bomb := ours.Message(strings.Repeat("x", 16*secret.MaxPGPSize))
	must.Equal(t, "it is compressed", len(bomb) < secret.MaxPGPSize, true)
	_, err = pgp.Decrypt(bomb, keys)
	must.FailWith(t, err, "size limit")
}

func TestADamagedMessageNeverGivesAnotherValue(t *testing.T) {
	key, random := pgptest.NewKey(t), rand.New(rand.NewPCG(7, 7))
	keys, message := []*pgp.Key{must.Get(pgp.ParseKey([]byte(key.Private())))}, key.Message("the password")
	for range 300 {
		damaged := bytes.Clone(message)
		if at := random.IntN(len(damaged)); random.IntN(4) == 0 {
			damaged = damaged[:at]
		} else {
			damaged[at] ^= 1 << random.IntN(8)
		}
		if plain, err := pgp.Decrypt(damaged, keys); err == nil {
			must.Equal(t, "the value", plain, "the password")
		}
	}
}

func TestParseKeyRefuses(t *testing.T) {
	key := pgptest.NewKey(t)
	for want, text := range map[string]string{
		"no private OpenPGP key": "hello", "nothing in it can decrypt": key.Public(), "several keys": key.Private() + pgptest.NewKey(t).Private(),
		"size limit": strings.Repeat("x", pgp.MaxKeySize+1), "passphrase": pgptest.NewKey(t).WithPassphrase("word"),
	} {
		_, err := pgp.ParseKey([]byte(text))
		must.FailWith(t, err, want)
	}
}
