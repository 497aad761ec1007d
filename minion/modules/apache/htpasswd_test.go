package apache_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestUsersOfAnHtpasswdFile(t *testing.T) {
	n := statetest.New(t, `
a: {webutil.user_exists: [password: new, htpasswd_file: $DIR/users]}
b: {webutil.user_exists: [password: new, htpasswd_file: $DIR/users, update: True]}
c: {webutil.user_absent: [htpasswd_file: $DIR/users]}
d: {webutil.user_exists: [password: new, htpasswd_file: $DIR/made]}`)
	n.Program("htpasswd", `read password; [ $1 = -vi ] || { echo "$2:hash-$password"; exit; }; grep -q ":hash-$password" $2 || exit 3`)
	n.Seed(map[string]string{"users": "0640 a:hash-old\nb:hash-old\nc:x\ncc:x\n"})
	n.Converges()
	n.ExpectFiles(map[string]string{"users": "0640 a:hash-old\nb:hash-new\ncc:x\n", "made": "0644 d:hash-new\n"})
}
