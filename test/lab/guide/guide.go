//go:build lab

// Package guide runs the commands of a manual page on lab nodes, and compares their output with what the page shows.
package guide

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kmaster/test/lab"
	"kmaster/test/must"
)

// SameShell starts a script with the variables and the folder that the last block on its machine left.
const SameShell = `exec 2>&1; cd; [ ! -e /run/shell ] || . /run/shell; trap '{ export -p; echo "cd $PWD"; } >/run/shell' EXIT` + "\n"

var (
	part = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$|^#+ ([^\n]+)$")
	// varying is a word that differs from run to run: an ID, a count, a time, an address. Names such as w1 do not.
	varying = regexp.MustCompile(`km1\.\S+|\b[0-9a-f]{7,}\b|\bv?\d[\w.:+-]*`)
)

// Block is a page's `sh` code block, and the `text` block after it, if there is one.
type Block struct{ Heading, Script, Output string }

// Blocks reads a page. Each of its fenced blocks must be commands or their output.
func Blocks(t *testing.T, path string) []Block {
	t.Helper()
	page, err := os.ReadFile(path)
	must.Succeed(t, err)
	var blocks []Block
	var heading string
	for _, match := range part.FindAllStringSubmatch(string(page), -1) {
		switch last := len(blocks) - 1; {
		case match[3] != "":
			heading = match[3]
		case match[1] == "sh":
			blocks = append(blocks, Block{Heading: heading, Script: match[2]})
		case match[1] == "text" && last >= 0 && blocks[last].Output == "":
			blocks[last].Output = match[2]
		default:
			t.Fatalf("%s has a block that is neither commands nor their output:\n%s", path, match[0])
		}
	}
	return blocks
}

// Follow runs the block, once or until it prints what the page shows.
func (b Block) Follow(t *testing.T, node *lab.Node, repeat bool) (printed string) {
	t.Helper()
	try := func() (err error) {
		if printed, err = node.Try(SameShell + b.Script); err != nil {
			return err
		}
		if line := firstMissing(b.Output, printed); line != "" {
			return fmt.Errorf("%sdid not print %q, but:\n%s", b.Script, line, printed)
		}
		return nil
	}
	if repeat {
		must.EventuallySucceed(t, "the output is as shown", try)
	} else if err := try(); err != nil {
		t.Fatal(err)
	}
	return printed
}

// firstMissing returns the first line of shown that is not among those printed, in order. A line of "..." stands for any.
func firstMissing(shown, printed string) string {
	shape := func(line string) string {
		return strings.Join(strings.Fields(varying.ReplaceAllString(line, "#")), " ")
	}
	rest := strings.Split(printed, "\n")
	for line := range strings.Lines(shown) {
		if want := shape(line); want != "" && want != "..." {
			at := slices.IndexFunc(rest, func(got string) bool { return shape(got) == want })
			if at < 0 {
				return line
			}
			rest = rest[at+1:]
		}
	}
	return ""
}
