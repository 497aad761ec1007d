package archive_test

import "testing"

func TestTheDotEntryGivesItsModeOnlyToANewFolder(t *testing.T) {
	for before, want := range map[string]string{"": "0750/", "0755/": "0755/"} {
		node := nodeWith(t, tarOf("./", "./a=x"), "enforce_toplevel: False")
		if before != "" {
			node.Seed(map[string]string{"out": before})
		}
		node.Converges()
		node.ExpectFiles(map[string]string{"out": want, "out/a": "0640 x"})
	}
}

func TestOldFilesAreKept(t *testing.T) {
	for _, option := range []string{"-k", "xzkf", "--skip-old-files"} {
		node := nodeWith(t, tarOf("app/", "app/a=x", "app/b=x"), "overwrite: True, options: "+option)
		node.Seed(map[string]string{"out": "0755/", "out/app": "0755/", "out/app/a": "0600 mine"})
		node.Converges()
		node.ExpectFiles(map[string]string{"out": "0755/", "out/app": "0755/", "out/app/a": "0600 mine", "out/app/b": "0640 x"})
	}
}

func TestNoSamePermissionsAppliesTheUmask(t *testing.T) {
	node := nodeWith(t, tarOf("app/", "app/a=x"), "options: --no-same-permissions, umask: '077'")
	node.Converges()
	node.ExpectFiles(map[string]string{"out": "0700/", "out/app": "0700/", "out/app/a": "0600 x"})
}
