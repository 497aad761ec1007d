package fnmatch

import "testing"

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"", "", true}, {"*", "", true}, {"?", "", false}, {"a", "A", false}, {"?", "é", true},
		{"/etc/*", "/etc/a/b", true}, {"*a*b", "xaxbxb", true}, {"*a*b", "xaxbx", false},
		{"br[1]", "br[1]", false}, {"br[1]", "br1", true}, {"[a-c]", "b", true}, {"[!a-c]", "b", false},
		{"[]]", "]", true}, {"[!]]", "a", true}, {"[a-]", "-", true}, {"a[", "a[", true}, {"[]", "[]", true}, {`\*`, `\x`, true},
	} {
		if got := Match(c.pattern, c.text); got != c.want {
			t.Errorf("Match(%q, %q) = %v", c.pattern, c.text, got)
		}
	}
}
