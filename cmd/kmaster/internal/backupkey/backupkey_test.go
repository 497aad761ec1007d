package backupkey

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"filippo.io/age"
	"github.com/spf13/cobra"

	"kmaster/test/must"
)

func fileWith(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "key")
	must.Succeed(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func recipients(t *testing.T, flags ...string) ([]age.Recipient, error) {
	cmd := &cobra.Command{}
	lock := AddLock(cmd)
	must.Succeed(t, cmd.ParseFlags(flags))
	return lock.Recipients()
}

func decrypt(t *testing.T, identity *age.X25519Identity, file []byte) ([]byte, error) {
	key := &Key{identityFile: fileWith(t, "\ufeff# a key \r\n"+identity.String()+" \r\n")}
	content, err := key.Decrypt(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(content)
}

func TestABackupOpensOnlyWholeAndWithItsKey(t *testing.T) {
	identity := must.Get(age.GenerateX25519Identity())
	var file bytes.Buffer
	w := must.Get(age.Encrypt(&file, must.Get(recipients(t, "--recipient", identity.Recipient().String()))...))
	must.Get(io.WriteString(w, "the state"))
	must.Succeed(t, w.Close())

	must.Equal(t, "the content", string(must.Get(decrypt(t, identity, file.Bytes()))), "the state")
	_, err := decrypt(t, must.Get(age.GenerateX25519Identity()), file.Bytes())
	must.FailWith(t, err, "the passphrase or key is wrong")
	for size := range file.Len() {
		if _, err := decrypt(t, identity, file.Bytes()[:size]); err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("a cut at byte %d passes for an end: %v", size, err)
		}
	}
}

func TestAPassphraseThatNobodyCouldTypeIsRefused(t *testing.T) {
	for text, want := range map[string]string{"\t\n": "is empty", "one\ntwo": "more than one line", "p\x00w\x00": "not text in UTF-8"} {
		_, err := recipients(t, "--passphrase-file", fileWith(t, text))
		must.FailWith(t, err, want)
	}
}

func TestASecretKeyGivenAsARecipientIsNotRepeated(t *testing.T) {
	_, err := recipients(t, "--recipient", must.Get(age.GenerateX25519Identity()).String())
	must.Equal(t, "the error", err.Error(), "--recipient takes an age public key, which starts with age1")
}
