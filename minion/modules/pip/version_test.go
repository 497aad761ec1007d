package pip

import (
	"strings"
	"testing"
)

func TestVersionsAreOrderedAsPEP440Says(t *testing.T) {
	ordered := strings.Fields("0.9 1.0.dev1 1.0a1.dev1 1.0a1 1.0a1.post1 1.0b2 1.0rc1 1.0 1.0.post1.dev1 1.0.post1 1.0.1 1.2 1.10 1!0.1")
	for i, earlier := range ordered {
		for _, later := range ordered[i+1:] {
			a, _ := parseVersion(earlier)
			b, valid := parseVersion(later)
			if !valid || a.compare(b) >= 0 || b.compare(a) <= 0 {
				t.Errorf("%s must come before %s", earlier, later)
			}
		}
	}
}

func TestClauses(t *testing.T) {
	for text, versions := range map[string][2]string{
		"==1.0":    {"1 1.0.0 v1.0 1.0+local", "1.0.1 1.0a1 1.0.post1 junk"},
		"==1.0+a":  {"1.0+a", "1.0 1.0+b"},
		"==1.0a4":  {"1.0.0-alpha.4", "1.0"},
		"==1.*":    {"1 1.9 1.0a1", "2.0 10.0 1!1.0"},
		"!=1.2.*":  {"1.3 1.20", "1.2 1.2.9"},
		"~=1.4.2":  {"1.4.2 1.4.9", "1.4.1 1.5"},
		"~=1.4":    {"1.4 1.9", "2.0"},
		"<2":       {"1.9 1.9rc1", "2 2.0rc1 2.0.dev1"},
		">1.0":     {"1.0.1 1.1a1", "1.0 1.0-1 1.0+x"},
		">= 24.1":  {"24.1 25", "24.0 9"},
		"===weird": {"weird", "1.0"},
	} {
		c, valid := parseClause(text)
		for i, want := range []bool{true, false} {
			for version := range strings.FieldsSeq(versions[i]) {
				if !valid || c.admits(version) != want {
					t.Errorf("%s of %s: want %t", text, version, want)
				}
			}
		}
	}
}

func TestMarkers(t *testing.T) {
	variables := map[string]string{"python_version": "3.13", "sys_platform": "linux"}
	for text, want := range map[string][2]bool{
		`python_version > "3.9"`: {true, true},
		`'3.9' > python_version`: {false, true},
		`sys_platform == "win32" and python_version > "3" or extra == "A_b"`:   {true, true},
		`sys_platform == "win32" and (python_version > "3" or extra == "a-b")`: {false, true},
		`sys_platform not in "linux darwin"`:                                   {false, true},
		`nothing == "x"`:                                                       {false, false},
		`(python_version < "3"`:                                                {false, false},
	} {
		if result, valid := holds(text, variables, "a-b"); [2]bool{result, valid} != want {
			t.Errorf("%s: got %t, %t", text, result, valid)
		}
	}
}

func TestAddresses(t *testing.T) {
	for text, want := range map[string][3]string{
		"git+https://me:pw@h/a.git@v1#egg=My_Pkg[x]": {"my-pkg", "https://h/a.git", "v1"},
		"a[x] @ git+ssh://git@h/a.git@feature/b":     {"a", "ssh://h/a.git", "feature/b"},
		"https://h/a%2Bb.whl ; os_name == 'posix'":   {"", "https://h/a+b.whl", ""},
		"./sub[x]":              {"", "file:///dir/sub", ""},
		"a-1.0.tar.gz":          {"", "file:///dir/a-1.0.tar.gz", ""},
		"github3.py == 1.0.0a4": {"github3-py", "", ""},
	} {
		if r, err := parseRequirement(text, "/dir"); err != nil || [3]string{r.name, r.address, r.revision} != want {
			t.Errorf("%s: got %q, %q, %q, %v", text, r.name, r.address, r.revision, err)
		}
	}
}
