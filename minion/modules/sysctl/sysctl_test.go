package sysctl_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestAStagedNodeGetsOnlyTheFile(t *testing.T) {
	node := statetest.Staged(t, "net.ipv4.ip_forward: {sysctl.present: [value: 1]}\nnot.in.this_kernel: {sysctl.present: [value: '1   2']}")
	node.Converges()
	node.ExpectFiles(map[string]string{
		"etc": "0755/", "etc/sysctl.d": "0755/", "etc/sysctl.d/99-salt.conf": "0644 net.ipv4.ip_forward = 1\nnot.in.this_kernel = 1 2\n",
	})
}

func TestOnlyLinesThatDifferAreRewritten(t *testing.T) {
	node := statetest.Staged(t, `a.same: {sysctl.present: [value: 1 2, config: /s.conf]}
a.twice: {sysctl.present: [value: 3, config: /s.conf]}
a.new: {sysctl.present: [value: 0, config: /s.conf]}`)
	node.Seed(map[string]string{"s.conf": "0600 # a.new = 1\n a.same=1\t2 \r\na.twice = 3\n-a/twice = 4\na.other = 5"})
	node.Apply("ok a.same", "changed a.twice", "changed a.new")
	node.ExpectFiles(map[string]string{"s.conf": "0600 # a.new = 1\n a.same=1\t2 \r\na.twice = 3\n-a/twice = 3\na.other = 5\na.new = 0\n"})
}

func TestFaultyParametersAreRefused(t *testing.T) {
	for arguments, want := range map[string]string{
		"name: net/../../x, value: 1":      "not the name of a kernel parameter",
		"name: 'a.b = 1', value: 1":        "not the name of a kernel parameter",
		"name: a.b, value: on":             "1 or 0",
		"name: a.b":                        "value: this argument is required",
		"name: a.b, value: 1, config: a.c": "not an absolute path",
	} {
		statetest.Staged(t, "x: {sysctl.present: ["+arguments+"]}").Refuses(want)
	}
}

func TestTheFileKeepsItsLineEnds(t *testing.T) {
	statetest.Edits(t, statetest.Staged, "s.conf", map[string]statetest.Edit{"CRLF": {
		SLS:    "a.b: {sysctl.present: [value: 2, config: /s.conf]}\na.c: {sysctl.present: [value: 3, config: /s.conf]}",
		Before: "\ufeffa.b=1\r\n", After: "\ufeffa.b = 2\r\na.c = 3\r\n",
	}})
}

func TestALaterFileMustNotGiveAnotherValue(t *testing.T) {
	const other = "0644 # a.b = 1\n-a/b = 2\n"
	for _, c := range []struct {
		config, refusal string
		files           map[string]string
	}{
		{"", "/etc/sysctl.conf:2", map[string]string{"etc/sysctl.conf": other}},
		{"", "/usr/lib/sysctl.d/99-z.conf:2", map[string]string{"usr/lib/sysctl.d/99-z.conf": other}},
		{"", "", map[string]string{"usr/lib/sysctl.d/99-z.conf": other, "etc/sysctl.d/99-z.conf": "-> /dev/null"}},
		{"", "", map[string]string{"etc/sysctl.d/10-a.conf": other, "etc/sysctl.d/z.old": other}},
		{"", "", map[string]string{"etc/sysctl.d/99-z.conf": other, "etc/sysctl.conf": "0644 a.b=1\n"}},
		{", config: /etc/sysctl.conf", "", map[string]string{"etc/sysctl.conf": other, "etc/sysctl.d/99-sysctl.conf": "-> ../sysctl.conf"}},
	} {
		node := statetest.Staged(t, "a.b: {sysctl.present: [value: 1"+c.config+"]}")
		node.Seed(c.files)
		if c.refusal == "" {
			node.Converges()
		} else {
			node.Refuses(c.refusal)
		}
	}
}
