package cp_test

import (
	"strings"
	"testing"

	"kmaster/test/statetest"
)

func TestGetFile(t *testing.T) {
	n := statetest.New(t, `
a: {module.run: [cp.get_file: [salt://files/motd, $DIR/old]]}
b: {module.run: [cp.get_file: [salt://files/motd, $DIR/new/, makedirs: true]]}`)
	n.Put("files/motd", "{{ text }}\r\n")
	n.Seed(map[string]string{"old": "0600 x"})
	n.DryRun("changed a", "changed b")
	n.ExpectFiles(map[string]string{"old": "0600 x"})
	if said := statetest.Describe(n.Apply("changed a", "changed b")); !strings.Contains(said, n.Expand("cp.get_file:$DIR/new/motd")) {
		t.Errorf("the answer is not in\n%s", said)
	}
	if files := n.Files(); files["old"] != "0600 {{ text }}\r\n" || files["new/motd"] != "0644 {{ text }}\r\n" {
		t.Errorf("the files are %q", files)
	}
}

func TestGetFileRefuses(t *testing.T) {
	for arguments, want := range map[string]string{
		"salt://none, $DIR/f":                      "salt://none",
		"/etc/hostname, $DIR/f":                    "must start with salt://",
		"salt://main.sls, f":                       "absolute",
		"salt://main.sls, $DIR/no/f":               "makedirs",
		"salt://main.sls, $DIR/f, template: jinja": "template",
	} {
		statetest.New(t, "x: {module.run: [cp.get_file: ["+arguments+"]]}").Refuses(want)
	}
}
