package manual

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	// sourcePath is a word that starts in one of the repository's folders of code.
	sourcePath = regexp.MustCompile(`^(?:\./)?((?:cmd|internal|minion|server|proto|packaging|test|\.ci)/[\w./*-]*)$`)
	// placeholder stands for any name, as in func_NAME.go.
	placeholder = regexp.MustCompile(`[A-Z]{4,}`)
	folderTree  = regexp.MustCompile("(?s)^# Architecture\n\n```\n(.*?)```")
)

// missingPaths returns the source paths in the pages' code spans that match no file or folder.
func missingPaths(t *testing.T, root fs.FS) (missing []string) {
	for name, text := range pages(t, root) {
		for _, span := range codeSpan.FindAllString(text, -1) {
			for word := range strings.FieldsSeq(strings.Trim(span, "`")) {
				named := sourcePath.FindStringSubmatch(word)
				if named == nil {
					continue
				}
				pattern := placeholder.ReplaceAllString(strings.TrimSuffix(strings.TrimSuffix(named[1], "..."), "/"), "*")
				if found, err := fs.Glob(root, pattern); err != nil || len(found) == 0 {
					missing = append(missing, name+": "+word)
				}
			}
		}
	}
	slices.Sort(missing)
	return missing
}

func TestEverySourcePathExists(t *testing.T) {
	for _, path := range missingPaths(t, os.DirFS("../..")) {
		t.Errorf("%s does not exist", path)
	}
}

func TestAMissingSourcePathIsFound(t *testing.T) {
	got := missingPaths(t, fstest.MapFS{
		"minion/job_ping.go":  {},
		"CONTRIBUTING.md":     {Data: []byte("`minion/job_KIND.go` `minion/func_NAME.go` `go test ./minion/... ./server/...` `/etc/minion/x`")},
		"docs/internals/a.md": {Data: []byte("`minion/` `minion/job_ping.go` `minion/job_exec.go`")},
	})
	want := []string{"CONTRIBUTING.md: ./server/...", "CONTRIBUTING.md: minion/func_NAME.go", "docs/internals/a.md: minion/job_exec.go"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheFolderTreeNamesOnlyFoldersThatExist(t *testing.T) {
	tree := folderTree.FindStringSubmatch(page(t, "architecture.md"))
	if tree == nil {
		t.Fatal("architecture.md does not open with a folder tree")
	}
	top := ""
	for line := range strings.Lines(tree[1]) {
		entry := strings.TrimLeft(line, "├└─ ")
		parent := top
		if entry == line {
			parent, top = "", strings.Fields(line)[0]
		}
		for word := range strings.FieldsSeq(entry) {
			if !strings.HasSuffix(word, "/") {
				break
			}
			if _, err := os.Stat("../../" + parent + word); err != nil {
				t.Error(err)
			}
		}
	}
}
