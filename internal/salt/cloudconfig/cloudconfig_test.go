package cloudconfig_test

import (
	"strings"
	"testing"

	"kmaster/internal/salt/cloudconfig"
)

func TestOnlyTheFirstLineMarksAFile(t *testing.T) {
	for text, want := range map[string]bool{
		"#cloud-config\n": true, "\ufeff\r\n#Cloud-Config \r\nruncmd: []": true, "#cloud-config": true,
		"#cloud-config-archive\n": false, "# cloud-config\n": false, "a: b\n#cloud-config\n": false, "": false,
	} {
		if got := cloudconfig.Is(text); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestFaultsAreNamedWithTheirLines(t *testing.T) {
	for text, want := range map[string]string{
		"users: []\npackages: []\nbootcmd: []":                         `c.sls:2: the key "users" is not supported|c.sls:4: the key "bootcmd"`,
		"- runcmd":                                                     "c.sls:2: #cloud-config must be a mapping",
		"runcmd: ls":                                                   "c.sls:2: runcmd must be a list",
		"runcmd:\n- echo a: b":                                         "c.sls:3: the command is read as dict",
		"runcmd:\n- [chmod, 0644, f]":                                  "c.sls:3: the argument is read as int",
		"packages:\n- {snap: [a]}":                                     "c.sls:3: a package must be",
		"packages:\n- [a, 1.10]":                                       "c.sls:3: the version is read as float",
		"write_files:\n- path: etc/a":                                  "c.sls:3: an entry of write_files needs an absolute path",
		"write_files:\n- path: /a\n  source: {uri: u}":                 `c.sls:4: the key "source" is not supported`,
		"write_files:\n- path: /a\n  permissions: 644":                 "c.sls:4: cloud-init reads permissions without quotes",
		"write_files:\n- path: /a\n  permissions: '0999'":              "c.sls:4: permissions must be octal",
		"write_files:\n- path: /a\n  append: 'no'":                     "c.sls:4: append must be true or false",
		"write_files:\n- {path: /a, encoding: xz}":                     `c.sls:3: /a: the encoding "xz"`,
		"write_files:\n- {path: /a, encoding: b64, content: '!'}":      "c.sls:3: /a: the content is not b64",
		"write_files:\n- {path: /a, encoding: gz+b64, content: H4sI}":  "c.sls:3: /a: the content is not gz+b64",
		"write_files:\n- {path: /a}\n- {path: /b/../a, defer: true}\n": "c.sls:4: /a is also written at line 3",
	} {
		_, err := cloudconfig.Translate("c", "c.sls", "#cloud-config\n"+text)
		for part := range strings.SplitSeq(want, "|") {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%q: got %v, want %q", text, err, part)
			}
		}
	}
}
