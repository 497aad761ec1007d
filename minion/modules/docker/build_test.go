package docker

import (
	"testing"

	"kmaster/test/must"
)

func TestDockerignore(t *testing.T) {
	rules, err := parseIgnore("# note\r\n/keys\r\n**/*.log\r\n*.md\r\n!README.md\r\ntmp[0-9]\r\n")
	must.Succeed(t, err)
	for name, want := range map[string]bool{
		"keys/a": true, "a/keys": false, "keys2": false, "x.log": true, "a/b/x.log": true, "a.md": true, "a/b.md": false, "README.md": false, "tmp1": true,
	} {
		if isIgnored(rules, name) != want {
			t.Errorf("%s: want ignored to be %t", name, want)
		}
	}
}
