// Package backupkey takes the passphrase or the age keys of a backup from the user, and encrypts or decrypts with them.
package backupkey

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"filippo.io/age"
	"github.com/spf13/cobra"

	"kmaster/internal/ui/cli"
)

// magic is how an age file starts.
const magic = "age-encryption.org/"

// aroundBreaks is the space that editors and pasting leave at the ends of lines, and age refuses.
var aroundBreaks = regexp.MustCompile(`\s*[\r\n]\s*`)

// IsEncrypted reports whether what comes next is an age file.
func IsEncrypted(in *bufio.Reader) bool {
	head, _ := in.Peek(len(magic)) // a shorter file is none
	return string(head) == magic
}

// Lock is how to encrypt a backup.
type Lock struct {
	passphrase *passphrase
	recipients []string
}

// AddLock gives cmd the settings of a Lock.
func AddLock(cmd *cobra.Command) *Lock {
	l := &Lock{passphrase: addPassphrase(cmd)}
	cmd.Flags().StringSliceVar(&l.recipients, "recipient", nil, "encrypt to this age public `key` and use no passphrase (repeatable)")
	cli.CommandLineOnly(cmd, "recipient")
	return l
}

// Recipients returns whom to encrypt to. It may ask at the terminal.
func (l *Lock) Recipients() ([]age.Recipient, error) {
	if len(l.recipients) == 0 {
		text, err := l.passphrase.get("--recipient", true)
		if err != nil {
			return nil, err
		}
		recipient, err := age.NewScryptRecipient(text)
		return []age.Recipient{recipient}, err
	}
	if l.passphrase.typed() {
		return nil, cli.Usagef("give a passphrase or --recipient, not both")
	}
	var all []age.Recipient
	for _, text := range l.recipients {
		parsed, err := age.ParseRecipients(strings.NewReader(strings.TrimSpace(text)))
		if err != nil {
			return nil, cli.Usagef("--recipient takes an age public key, which starts with age1") // it may have been the secret one
		}
		all = append(all, parsed...)
	}
	return all, nil
}

// Key is how to decrypt a backup.
type Key struct {
	passphrase   *passphrase
	identityFile string
}

// AddKey gives cmd the settings of a Key.
func AddKey(cmd *cobra.Command) *Key {
	k := &Key{passphrase: addPassphrase(cmd)}
	cmd.Flags().StringVar(&k.identityFile, "identity", "", "`file` with the age secret key of one of the backup's recipients")
	cli.CommandLineOnly(cmd, "identity")
	return k
}

// Decrypt returns the content of a backup, whose reader fails where the file is cut or altered. It may ask at the terminal.
func (k *Key) Decrypt(file io.Reader) (io.Reader, error) {
	in := bufio.NewReader(file)
	if !IsEncrypted(in) {
		return nil, errors.New("it is not a kmaster backup")
	}
	identities, err := k.identities()
	if err != nil {
		return nil, err
	}
	content, err := age.Decrypt(in, identities...)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return nil, errors.New("the passphrase or key is wrong (a backup that was made with --recipient needs --identity)")
	}
	return checked{content}, damaged(err)
}

func (k *Key) identities() ([]age.Identity, error) {
	if k.identityFile == "" {
		text, err := k.passphrase.get("--identity", false)
		if err != nil {
			return nil, err
		}
		identity, err := age.NewScryptIdentity(text)
		return []age.Identity{identity}, err
	}
	text, err := readText(k.identityFile)
	if err != nil {
		return nil, err
	}
	identities, err := age.ParseIdentities(strings.NewReader(aroundBreaks.ReplaceAllString(strings.TrimSpace(text), "\n")))
	if err != nil {
		return nil, fmt.Errorf("%s is not a file of age secret keys, as age-keygen writes", k.identityFile) // age's error may quote it
	}
	return identities, nil
}

type checked struct{ io.Reader }

func (c checked) Read(into []byte) (int, error) {
	n, err := c.Reader.Read(into)
	if err == io.EOF { //nolint:errorlint // age wraps EOF to mean a cut
		return n, err
	}
	return n, damaged(err)
}

// damaged keeps only the text of age's error, which readers would otherwise take for a clean end.
func damaged(err error) error {
	if _, unreadable := errors.AsType[*os.PathError](err); err == nil || unreadable {
		return err
	}
	return fmt.Errorf("it is cut short or altered (%.100s)", err.Error())
}
