package revision

import (
	"testing"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/tree"
	"kmaster/test/treetest"
)

func TestASnapshotNamesWhatItsSettingsNeed(t *testing.T) {
	for archive, want := range map[string]string{
		"base: {'*': [a]}\nrollout: [{target: '*'}]":   "",
		"rollout: []\n-- top.sls --":                   "top.sls.yaml beside top.sls",
		"rollout: [{target: '*', new_nodes: batched}]": "new_nodes in top.sls.yaml",
		"private_keys: {k: web}\n-- k --\nk":           "private_keys in top.sls.yaml",
	} {
		states := treetest.Files("-- top.sls.yaml --\n" + archive)
		settings, _ := states.File(tree.TopYAMLName)
		packed, err := Pack(&tree.Tree{States: states, TopYAML: &settings})
		if err != nil {
			t.Fatal(err)
		}
		if got := wire.Needs(packed.Snapshot).GetFeature(); got != want {
			t.Errorf("%s needs %q, want %q", archive, got, want)
		}
	}
}

func TestIgnoredFilesLeaveTheContentAsItIs(t *testing.T) {
	states := treetest.Files("-- a.sls --\n")
	clean, err := Pack(&tree.Tree{States: states})
	if err != nil {
		t.Fatal(err)
	}
	littered, err := Pack(&tree.Tree{States: tree.WithIgnored(states, []string{".env", "venv/", "\xff"})})
	if err != nil || littered.Snapshot.Content != clean.Snapshot.Content {
		t.Errorf("the content differs: %v", err)
	}
}
