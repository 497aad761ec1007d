package reencrypt_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"kmaster/cmd/kmaster/internal/reencrypt"
	"kmaster/internal/api/client"
	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/tree"
	"kmaster/test/must"
)

var oldKey, newKey, otherKey = must.Get(age.GenerateX25519Identity()), must.Get(age.GenerateX25519Identity()), must.Get(age.GenerateX25519Identity())

func encrypt(key *age.X25519Identity, plain string) string {
	return must.Get(secret.Encrypt(key.Recipient(), []byte(plain)))
}

// asMaster does what a master does.
func asMaster(files []reencrypt.File) client.Reencrypted {
	result := client.Reencrypted{Values: map[string]string{}, Recipient: newKey.Recipient().String(), Former: []string{oldKey.Recipient().String()}}
	for _, text := range reencrypt.Ciphertexts(files) {
		result.Values[text] = secret.Reencrypt(text, newKey, oldKey)
	}
	return result
}

func writeTree(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		must.Succeed(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755), os.WriteFile(filepath.Join(dir, name), []byte(text), 0o640))
	}
	return dir
}

func TestOnlyTheValuesChange(t *testing.T) {
	forms := []string{"a: %s", "b: '%s' # note", `c: "x:%s@h"`, "d: |\r\n  %s", "e: [%s, 1]", "# %s", "{%% set f = '%s' %%}", "g: >-\n\t%s  "}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		text, plains := []string{"", "\ufeff"}[seed%2]+"# values start with kmsecret1_\n", []string(nil)
		for i := range 1 + random.IntN(6) {
			plains = append(plains, fmt.Sprint("v\x00\n", i, strings.Repeat("x", random.IntN(50))))
			key := []*age.X25519Identity{oldKey, oldKey, newKey}[random.IntN(3)]
			text += fmt.Sprintf(forms[random.IntN(len(forms))], encrypt(key, plains[i])) + []string{"\n", "\r\n", "\n\n"}[random.IntN(3)]
		}
		dir := writeTree(t, map[string]string{"states/a.sls": "", "pillar/a.sls": text})
		files := must.Get(reencrypt.InTree(tree.Options{Dir: dir}))
		changes, unreadable := reencrypt.Plan(files, asMaster(files))
		must.Succeed(t, unreadable.Err(), reencrypt.Write(changes))

		after := string(must.Get(os.ReadFile(filepath.Join(dir, "pillar/a.sls"))))
		must.Equal(t, "all but the values", secret.Elide(after), secret.Elide(text))
		for i, value := range reencrypt.Of("", after).Values {
			must.Equal(t, "the value", must.Get(must.Get(secret.Parse(value.Text)).Decrypt(newKey)), plains[i])
		}
		files = must.Get(reencrypt.InTree(tree.Options{Dir: dir}))
		changes, _ = reencrypt.Plan(files, asMaster(files))
		must.Equal(t, "the files that change a second time", len(changes), 0)
	}
}

func TestWhichFilesOfATreeAreRewritten(t *testing.T) {
	value, foreign := encrypt(oldKey, "v"), encrypt(otherKey, "v")
	dir := writeTree(t, map[string]string{
		"states/a.sls": "", "pillar/a.sls": "a: " + value + "\nb: " + foreign + "\nc: " + value[:len(value)-1], "shared/b.yaml": value + "\n" + foreign,
		"recipient.txt": oldKey.Recipient().String(), "README": foreign,
		".git/ORIG": value, "master/format": "kmaster 1\n", "master/blobs/ab": value, "states/binary": "\x00" + value,
	})
	must.Succeed(t, os.Symlink("../shared/b.yaml", filepath.Join(dir, "pillar/link.yaml")))
	t.Chdir(dir)
	files := must.Get(reencrypt.InTree(tree.Options{}))
	changes, unreadable := reencrypt.Plan(files, asMaster(files))
	var got []string
	for _, change := range changes {
		got = append(got, fmt.Sprint(change.Name, " ", change.Values, change.PublicKeys))
	}
	for _, problem := range unreadable {
		got = append(got, fmt.Sprintf("%s:%d %.22s", problem.File, problem.Line, problem.Message))
	}
	must.EqualItems(t, "the changes and faults", got, []string{
		"pillar/a.sls 1 0", "pillar/link.yaml 1 0", "recipient.txt 0 1",
		"pillar/a.sls:2 the value was encrypte", "pillar/a.sls:3 the encrypted value is", "pillar/link.yaml:2 the value was encrypte",
	})

	must.Succeed(t, os.WriteFile("recipient.txt", []byte("edited"), 0o640))
	must.FailWith(t, reencrypt.Write(changes), "recipient.txt: it has been edited meanwhile; no file was changed")
	must.Equal(t, "the first file is as it was", strings.Contains(string(must.Get(os.ReadFile("pillar/a.sls"))), value+"\n"), true)
	must.Succeed(t, reencrypt.Write(changes[:2]))
	must.Equal(t, "the link", must.Get(os.Readlink("pillar/link.yaml")), "../shared/b.yaml")
	must.Equal(t, "the linked file has the old value", strings.Contains(string(must.Get(os.ReadFile("shared/b.yaml"))), value), false)
	must.Equal(t, "the mode", must.Get(os.Stat("pillar/a.sls")).Mode(), 0o640)
	must.Equal(t, "the pillar's files", len(must.Get(os.ReadDir("pillar"))), 2)
}
