package account

import (
	"fmt"
	"strings"
	"testing"

	"kmaster/minion/host"
)

// The hashes are libcrypt's.
func TestPasswordsHashAsCryptDoes(t *testing.T) {
	for _, c := range [][2]string{
		{"Hello world!", "$6$saltstring$svn8UoSVapNtMuq1ukKS4tPQd8iKwSMHWjl/O817G3uBnIFNjnQJuesI68u4OTLiBFdcbYEdFCoEOfaS35inz1"},
		{"Hello world!", "$6$rounds=1400$saltstringsaltst$zz5JqBhp2B4ZpGvvqk84nD9t4Ucu8OiD7bXyQ/b31bD2INr4F90tTBwHA.7KRJoM4dzMDk2rdCzzNG1wXNOT51"},
		{strings.Repeat("pässword ", 9), "$6$x$JjcNVt9KWP4N7Gsxx50EReD8woame0qmFTEdbxsVDCNBoDxa.xOL6C9kJGqLt3KAKfOXJ4xf5J6J1ZTxQTdmZ0"},
	} {
		if got := sha512Crypt(c[0], c[1]); got != c[1] {
			t.Errorf("got  %s\nwant %s", got, c[1])
		}
	}
}

func TestPasswordsTravelOnlyOnStandardInput(t *testing.T) {
	for _, c := range []credentials{{Password: "marker"}, {Password: "marker", HashPassword: true}, {Password: "marker:"}} {
		w := newWork()
		entry, err := c.planShadow(host.Blank().View(), w, "ann", true)
		shown := fmt.Sprint(err, w.changes)
		if err == nil {
			if got := w.commands[0].Stdin; got != "ann:"+entry.hash+"\n" || entry.hash == "!" {
				t.Errorf("standard input is %q", got)
			}
			shown += fmt.Sprint(w.commands[0].Argv)
		}
		if strings.Contains(shown, "marker") || strings.Contains(shown, "$6$") {
			t.Errorf("the password is in %s", shown)
		}
	}
}

func TestAPasswordThatIsInPlaceIsLeftAlone(t *testing.T) {
	for hash, c := range map[string]credentials{
		"$6$a$b":                      {Password: "$6$a$b", EnforcePassword: true},
		"!$6$a$b":                     {Password: "$6$a$b", EnforcePassword: true, PasswordLock: new(true)},
		sha512Crypt("word", "$6$abc"): {Password: "word", EnforcePassword: true, HashPassword: true},
		"$y$chosen":                   {Password: "$6$initial"},
		"!":                           {EmptyPassword: true, PasswordLock: new(true)},
	} {
		w, entry := newWork(), &shadow{hash: hash}
		if first, second := c.planPassword(w, "ann", entry), c.planLock(w, "ann", entry); first != nil || second != nil || len(w.commands) > 0 {
			t.Errorf("%s: got %v, %v, %v", hash, first, second, w.commands)
		}
	}
}

func TestAnEarlyDateExpiresTheAccount(t *testing.T) {
	for given, want := range map[string]any{"1970-01-01": 1, "1969-12-31": 1, "1970-01-03": 2, "-1": -1, "0": nil} {
		w, c := newWork(), credentials{Expire: new(expiry)}
		if err := c.Expire.UnmarshalValue(given); err != nil {
			t.Fatal(err)
		}
		if _, err := c.planShadow(host.Blank().View(), w, "ann", true); err != nil || w.changes["expire"] != want {
			t.Errorf("%s: got %v, %v", given, w.changes, err)
		}
	}
}

func TestALockedHashCannotBeUnlocked(t *testing.T) {
	w, c := newWork(), credentials{Password: "!$6$a$b", EnforcePassword: true, PasswordLock: new(false)}
	if _, err := c.planShadow(host.Blank().View(), w, "ann", true); err == nil || len(w.commands) > 0 {
		t.Errorf("got %v, %v", err, w.commands)
	}
}
