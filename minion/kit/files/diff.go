package files

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"kmaster/minion/host"
)

const (
	// HiddenDiff stands for the diff of a state that says show_changes: False.
	HiddenDiff = "<show_changes=False>"
	// maxDiffed bounds a diff in a report, and the files that it is made from.
	maxDiffed = 1 << 20
)

// Diff returns a unified diff from old, which is nil for a new file, to updated.
// For content that is large, binary or not yet downloaded it returns a few words instead.
func Diff(name string, old *host.Content, updated host.Content) (string, error) {
	verb, from, before := "New", "/dev/null", host.Text("")
	if old != nil {
		verb, from, before = "Replace", name, *old
	}
	var texts [2]string
	for i, content := range []host.Content{before, updated} {
		switch {
		case content.Size < 0:
			return verb + " file, downloaded", nil
		case content.Size > maxDiffed:
			return verb + " large file", nil
		}
		text, err := content.Read()
		if err != nil {
			return "", err
		}
		var isText bool
		if texts[i], isText = shown(text); !isText {
			return verb + " binary file", nil
		}
	}
	if old == nil && texts[1] == "" {
		return "New file", nil
	}
	if diff := unified(from, name, texts[0], texts[1]); len(diff) <= maxDiffed {
		return diff, nil
	}
	return verb + " large file", nil
}

// unified spares a new file the search for common lines, which would be a tenth of a first apply.
func unified(from, to, before, after string) string {
	lines := strings.Count(after, "\n")
	if before != "" || lines < 2 || !strings.HasSuffix(after, "\n") {
		return udiff.Unified(from, to, before, after)
	}
	return fmt.Sprintf("--- %s\n+++ %s\n@@ -0,0 +1,%d @@\n+%s\n", from, to, lines, strings.ReplaceAll(after[:len(after)-1], "\n", "\n+"))
}

// IsText reports whether data is UTF-8 with no NUL.
func IsText(data string) bool { return utf8.ValidString(data) && !strings.ContainsRune(data, 0) }
