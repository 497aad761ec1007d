package compare

import (
	"fmt"
	"io/fs"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"kmaster/internal/api/report"
	"kmaster/minion/preview"
)

// itemDiff shows how what is at a path changes. A reason for hiding keeps its text, size and target out.
func itemDiff(name, note string, before, after item, hideReason string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "--- %s%s\n+++ %s%[2]s\n", before.label(name), note, after.label(name))
	if before.mode != after.mode && before.kind == after.kind {
		fmt.Fprintf(&out, "old mode %04o\nnew mode %04o\n", chmodBits(before.mode), chmodBits(after.mode))
	} else if before.kind != after.kind && (after.kind == preview.File || after.kind == preview.Folder) {
		fmt.Fprintf(&out, "new %s, mode %04o\n", after.kind, chmodBits(after.mode))
	}
	switch {
	case before.sameContent(after):
	case hideReason == private && (before.text != "" || after.text != ""):
		out.WriteString(report.CountDiff(udiff.Unified("a", "b", before.text, after.text)) + "\n")
	case hideReason != "" && hideReason != private:
		out.WriteString(hidden(hideReason) + "\n")
	case before.isText() && after.isText():
		out.WriteString(hunks(before.text, after.text))
	default:
		out.WriteString(before.lines("-") + after.lines("+"))
	}
	return out.String()
}

func chmodBits(mode fs.FileMode) fs.FileMode {
	bits := mode.Perm()
	for i, flag := range []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if mode&flag != 0 {
			bits |= 0o1000 << i
		}
	}
	return bits
}

func hidden(reason string) string { return "<hidden: " + reason + ">" }

func (a item) isText() bool { return a.kind == "" || a.kind == preview.File && a.description == "" }

func (a item) label(name string) string {
	if a.kind == "" {
		return "/dev/null"
	}
	return oneLine(name)
}

// lines shows all of an item as removed or as added.
func (a item) lines(sign string) string {
	switch {
	case a.kind == preview.Link:
		return sign + "<a link to " + oneLine(a.target) + ">\n"
	case a.kind == preview.Folder:
		return sign + "<a folder>\n"
	case a.description != "":
		return sign + "<" + a.description + ">\n"
	}
	return prefixLines(sign, a.text)
}

func prefixLines(sign, text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(sign + strings.TrimSuffix(line, "\n") + "\n")
	}
	return out.String()
}

// hunks is a unified diff without its two lines of names.
func hunks(before, after string) string {
	return strings.TrimPrefix(udiff.Unified("a", "b", before, after), "--- a\n+++ b\n")
}

func oneLine(text string) string { return strings.ReplaceAll(text, "\n", `\n`) }
