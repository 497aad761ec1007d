package ini_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestINI(t *testing.T) {
	sls := func(function, arguments string) string {
		return "x: {ini." + function + ": [name: /f, " + arguments + "]}"
	}
	statetest.Edits(t, statetest.Staged, "f", map[string]statetest.Edit{
		"new": {SLS: sls("options_present", "sections: {s: {a: 1, b: true}, top: v, t: {c: ''}}"), After: "top = v\n\n[s]\na = 1\nb = True\n\n[t]\nc = \n"},
		"the rest stays": {SLS: sls("options_present", "no_spaces: true, sections: {s: {a: 2, b: x=y, DNS: d}}"),
			Before: "\ufeff[s]\r\n#DNS=\r\na  =  1\r\n  more\r\n; c\r\n\r\n[t]\r\na=1",
			After:  "\ufeff[s]\r\n#DNS=\r\nDNS=d\r\na  =  2\r\n; c\r\nb=x=y\r\n\r\n[t]\r\na=1"},
		"indented options": {SLS: sls("options_present", "sections: {s: {b: 3, c: 4}}"),
			Before: "[s]\n\ta = 1\n\tb = 2\n", After: "[s]\n\ta = 1\n\tb = 3\n\tc = 4\n"},
		"sshd_config": {SLS: sls("options_present", "separator: ' ', sections: {Port: 2, X11: 'no'}"),
			Before: "#Port 22\nX11\tyes\nMatch User a\n  X11 yes\n", After: "#Port 22\nPort 2\nX11\tno\nMatch User a\n  X11 yes\n"},
		"repeated": {SLS: sls("options_present", "sections: {s: {a: 1}}"), Before: "[s]\na=1\n[s]\na=2\n", After: "[s]\na=1\n[s]\n"},
		"strict": {SLS: sls("options_present", "strict: true, sections: {s: {a: 1}}"),
			Before: "top=1\n[s]\n# c\na=1\nb=2\nflag\n[t]\nb=2\n", After: "[s]\n# c\na=1\n[t]\nb=2\n"},
		"same": {SLS: sls("options_present", "sections: {s: {a: 1}}"), Before: " [s] ; c\na=1 "},
		"options absent": {SLS: sls("options_absent", "sections: {s: [a, z], top: null}"),
			Before: "top=1\na=1\n[s]\na=\nb=2\n", After: "a=1\n[s]\nb=2\n"},
		"no file":          {SLS: sls("options_absent", "sections: {s: [a]}")},
		"sections present": {SLS: sls("sections_present", "sections: [s, t]"), Before: "[s]\na=1", After: "[s]\na=1\n\n[t]\n"},
		"sections absent":  {SLS: sls("sections_absent", "sections: [s]"), Before: "[s]\na=1\n\n[t]\n", After: "[t]\n"},
		"a line break":     {SLS: sls("options_present", `sections: {a: "1\nb=2"}`), Refusal: "line break"},
		"a bad key":        {SLS: sls("options_present", "sections: {a=b: 1}"), Refusal: "cannot be the name"},
		"UTF-16":           {SLS: sls("options_present", "sections: {a: 1}"), Before: "a\x00", Refusal: "UTF-16"},
	})
}
