package pkg

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/minion/host"
)

func viewOf(t *testing.T, files map[string]string) host.View {
	root := t.TempDir()
	for name, text := range files {
		if err := os.MkdirAll(filepath.Join(root, filepath.Dir(name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	h, err := host.New(root, nil)
	if err != nil {
		t.Fatal(err)
	}
	return h.View()
}

func TestVersionLocksAreRead(t *testing.T) {
	lock := func(name string, conditions ...string) string {
		text := "[[packages]]\nname = '" + name + "'\n"
		for _, condition := range conditions {
			words := strings.Fields(condition)
			text += "[[packages.conditions]]\nkey = '" + words[0] + "'\ncomparator = '" + words[1] + "'\nvalue = '" + words[2] + "'\n"
		}
		return text
	}
	locks, err := readLocks(viewOf(t, map[string]string{
		dnf4Locks: "old-0:1-1.*\n",
		dnf5Locks: "version = '1.0'\n" + lock("pinned", "evr = 2-1") + lock("range*", "evr >= 3", "evr < 4") + lock("shunned", "evr != 0:1-1") + lock("shunned", "evr != 0:2-1"),
	}))
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string][2]bool{
		"old.noarch 0:1-1": {true, true}, "pinned.x86_64 0:2-1": {true, true}, "pinned.x86_64 0:2-2": {false, false}, "free.noarch 0:1-1": {false, true},
		"ranged.noarch 0:3.9-1": {false, true}, "ranged.noarch 0:4.0-1": {false, false}, "shunned.noarch 0:2-1": {false, false}, "shunned.noarch 0:3-1": {false, true},
	} {
		name, version, _ := strings.Cut(text, " ")
		if got := [2]bool{locks.holds(name, version), locks.allow(name, version)}; got != want {
			t.Errorf("%s: held and allowed are %v", text, got)
		}
	}
	if _, err := readLocks(viewOf(t, map[string]string{dnf5Locks: "[["})); err == nil || !strings.Contains(err.Error(), dnf5Locks) {
		t.Errorf("got %v", err)
	}
}

func TestOverridesSetPriorities(t *testing.T) {
	got := repoPriorities(viewOf(t, map[string]string{
		DNFRepos + "/a.repo":        "[base]\npriority=5\n[extra]\n[extra-2]\npriority = 7\n[other]\n",
		vendorOverrides + "/1.repo": "[extra*]\npriority=20\n",
		DNFOverrides + "/2.repo":    "[extra]\npriority=30\n[unknown]\npriority=1\n",
	}))
	if want := map[string]int{"base": 5, "extra": 30, "extra-2": 20, "other": 99}; !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestTheLocksOfBothDNFsAreKnown(t *testing.T) {
	for stderr, want := range map[string]bool{
		"metadata already locked by 7\n": true,
		"Running transaction\nTransaction failed: Failed to obtain rpm transaction lock. Another transaction is in progress.\n": true,
		"No match for argument: lock\n": false,
	} {
		if dnfLocked.MatchString(stderr) != want {
			t.Errorf("%q: want %v", stderr, want)
		}
	}
}
