package ssh_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"kmaster/test/statetest"
)

const (
	one = "AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"
	two = "AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC"
	ed  = "ssh-ed25519 "
)

func newNode(t testing.TB, main string) *statetest.Node {
	n := statetest.Staged(t, main)
	n.Seed(map[string]string{"etc/passwd": fmt.Sprintf("0644 ann:x:%d:%d::/home/ann:/bin/sh\n", max(os.Geteuid(), 1), os.Getegid()), "home/ann": "0755/"})
	n.Put("keys", "\ufeff# c\r\n"+ed+one+" a b\r\nno-pty "+ed+two+" c d\r\n")
	return n
}

func TestAuthorizedKeys(t *testing.T) {
	statetest.Edits(t, newNode, "home/ann/.ssh/authorized_keys", map[string]statetest.Edit{
		"new": {SLS: one + ": {ssh_auth.present: [user: ann, enc: ed25519, options: [no-pty, 'command=\"a b\"']]}\n" + ed + two + " me: {ssh_auth.present: [user: ann]}",
			After: `no-pty,command="a b" ` + ed + one + " \n" + ed + two + " me\n"},
		"updated": {SLS: ed + one + " new: {ssh_auth.present: [user: ann]}",
			Before: "# " + ed + one + "\r\n\r\ncommand=\"ssh-add x\" " + ed + one + " old\r\n", After: "# " + ed + one + "\r\n\r\n" + ed + one + " new\r\n"},
		"same":               {SLS: "x: {ssh_auth.present: [name: " + ed + one + ", user: ann]}", Before: ed + one + " \n"},
		"source":             {SLS: "x: {ssh_auth.present: [user: ann, source: 'salt://keys']}", After: ed + one + " a b\nno-pty " + ed + two + " c d\n"},
		"absent":             {SLS: one + ": {ssh_auth.absent: [user: ann]}", Before: ed + one + "\n" + ed + two + "\nno-pty " + ed + one, After: ed + two + "\n"},
		"absent, with a tab": {SLS: `x: {ssh_auth.absent: [user: ann, name: "` + one + `\tme"]}`, Before: ed + one + "\n#\n", After: "#\n"},
		"no file":            {SLS: "x: {ssh_auth.absent: [user: ann, source: 'salt://keys']}"},
		"manage":             {SLS: "x: {ssh_auth.manage: [user: ann, ssh_keys: [" + ed + two + " b]]}", Before: "# c\n" + ed + one + "\n", After: "# c\n" + ed + two + " b\n"},
		"manage, with lines that are hard to read": {SLS: "x: {ssh_auth.manage: [user: ann, ssh_keys: [" + ed + two + " b]]}",
			Before: `command="a\\" b" ` + ed + one + "\n\n\"open " + ed + one + "\nnew-type " + one + "\n # c\n", After: "\n # c\n" + ed + two + " b\n"},
		"present leaves such lines":          {SLS: "x: {ssh_auth.present: [user: ann, name: " + ed + two + " b]}", Before: "junk\n" + ed + two + " b\n"},
		"absent, after an escaped quote":     {SLS: one + ": {ssh_auth.absent: [user: ann]}", Before: `command="a\\" b" ` + ed + one + "\njunk\n", After: "junk\n"},
		"a quote that sshd takes as escaped": {SLS: ed + one + `: {ssh_auth.present: [user: ann, options: ['command="a\\"']]}`, Refusal: "not closed"},
		"the wrong type":                     {SLS: one + ": {ssh_auth.present: [user: ann]}", Refusal: "type is ssh-ed25519"},
		"not a key":                          {SLS: "x: {ssh_auth.present: [user: ann]}", Refusal: "base64"},
		"a line break":                       {SLS: ed + one + `: {ssh_auth.present: [user: ann, comment: "a\nb"]}`, Refusal: "line break"},
		"a loose option":                     {SLS: ed + one + ": {ssh_auth.present: [user: ann, options: [a b]]}", Refusal: "outside double quotes"},
	})
}

func TestLinksStayInTheHome(t *testing.T) {
	const sls = ed + one + ": {ssh_auth.present: [user: ann]}"
	for _, links := range []map[string]string{
		{"home/ann/.ssh": "-> /etc"},
		{"home/ann/.ssh/authorized_keys": "-> ../../../etc/passwd"},
		{"home/ann/.ssh": "-> a", "home/ann/a": "-> /etc/new"},
	} {
		n := newNode(t, sls)
		n.Seed(links)
		n.Refuses("refusing to follow")
	}
	n := newNode(t, sls)
	n.Seed(map[string]string{"home/ann/.ssh": "-> dotfiles"})
	n.Converges()
	if got := n.Files(); got["home/ann/dotfiles"] != "0700/" || got["home/ann/dotfiles/authorized_keys"] != "0600 "+ed+one+" \n" {
		t.Errorf("got %q", got)
	}
}

func TestKnownHosts(t *testing.T) {
	const hashedX = "|1|OnQoIoaITekMjCq9XKB/ijmnXlg=|9ZMu5mt+6DKtWMdMGdP1DQ9T5eo="
	statetest.Edits(t, newNode, "etc/ssh/ssh_known_hosts", map[string]statetest.Edit{
		"replaced": {SLS: "x: {ssh_known_hosts.present: [key: " + two + ", port: 2222, hash_known_hosts: false]}",
			Before: "x " + ed + one + "\n[x]:2222 " + ed + one + "\n", After: "x " + ed + one + "\n[x]:2222 " + ed + two + "\n"},
		"hashed by ssh-keygen": {SLS: "x: {ssh_known_hosts.present: [key: " + one + "]}", Before: hashedX + " " + ed + one + "\n"},
		"a known fingerprint":  {SLS: "x: {ssh_known_hosts.present: [fingerprint: 'SHA256:RXm/ruZ0eTzRXKwi1AQEDynB0VgHQ2ac9KPSFdf/YnA']}", Before: "x " + ed + one + "\n"},
		"absent": {SLS: "x: {ssh_known_hosts.absent: []}",
			Before: hashedX + " " + ed + one + "\nX,y " + ed + one + "\n@revoked x " + ed + two + "\n", After: "@revoked x " + ed + two + "\n"},
		"no scanning": {SLS: "x: {ssh_known_hosts.present: []}", Refusal: "scanning a host is not supported"},
	})
	n := newNode(t, "x: {ssh_known_hosts.present: [user: ann, key: "+one+"]}")
	n.Converges()
	if got := n.Files()["home/ann/.ssh/known_hosts"]; !strings.HasPrefix(got, "0600 |1|") {
		t.Errorf("got %q", got)
	}
}

func TestOptionsThatSSHDRejectsAreRefused(t *testing.T) {
	sls := func(options string) string {
		return ed + one + ": {ssh_auth.present: [user: ann, options: ['" + options + "']]}"
	}
	for options, want := range map[string]string{
		`from=127.0.0.1`: "double quotes", `command="a"b`: "double quotes", `environment="A"`: "NAME=value", `permitopen="host"`: "host:80",
		`no-ptty`: "no option", `pty="yes"`: "no value", `from="a",from="b"`: "only once",
	} {
		newNode(t, sls(options)).Refuses(want)
	}
	newNode(t, sls(`no-X11-forwarding,From="a,b",command="echo \"a,b\"",permitopen="[::1]:80",permitopen="a:*",expiry-time="20301231Z"`)).Converges()
}

func TestAUserWhoDoesNotExistKeepsNoKey(t *testing.T) {
	n := statetest.New(t, "home: {ssh_auth.absent: [user: no-such-user, name: "+one+"]}\n"+
		"shared: {ssh_auth.absent: [user: no-such-user, name: "+one+", config: '$DIR/%u']}")
	n.Seed(map[string]string{"no-such-user": "0644 #\n" + ed + one + "\n"})
	n.Apply("ok home", "changed shared")
	n.ExpectFiles(map[string]string{"no-such-user": "0644 #\n"})
}
