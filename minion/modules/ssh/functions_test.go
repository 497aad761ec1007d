package ssh_test

import (
	"encoding/base64"
	"os/user"
	"strings"
	"testing"

	"kmaster/test/must"
	"kmaster/test/statetest"
)

func TestSetAuthKeySaysWhatItDid(t *testing.T) {
	key := base64.StdEncoding.EncodeToString([]byte("\x00\x00\x00\x0bssh-ed25519\x00\x00\x00\x20" + strings.Repeat("k", 32)))
	call := "{module.run: [ssh.set_auth_key: [" + must.Get(user.Current()).Username + ", '" + key + "', ed25519, config: $DIR/keys, comment: "
	n := statetest.New(t, "a: "+call+"one]]}\nb: "+call+"one]]}\nc: "+call+"two]]}")
	for i, s := range n.Apply("changed a", "changed b", "changed c").States {
		must.Equal(t, "the answer", s.Changes["ssh.set_auth_key"], any([]string{"new", "no change", "replace"}[i]))
	}
	n.ExpectFiles(map[string]string{"keys": "0600 ssh-ed25519 " + key + " two\n"})
}
