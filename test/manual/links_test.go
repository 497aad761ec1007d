package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^```.*?^```")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	headingLine = regexp.MustCompile(`(?m)^#+ +(.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// pages returns the text of each Markdown file of the manual, without its code blocks.
func pages(t *testing.T, root fs.FS) map[string]string {
	t.Helper()
	top, _ := fs.Glob(root, "*.md") // the patterns are well formed
	docs, _ := fs.Glob(root, "docs/*.md")
	internals, _ := fs.Glob(root, "docs/*/*.md")
	texts := map[string]string{}
	for _, name := range slices.Concat(top, docs, internals) {
		text, err := fs.ReadFile(root, name)
		if err != nil {
			t.Fatal(err)
		}
		texts[name] = codeBlock.ReplaceAllString(string(text), "")
	}
	return texts
}

// hasAnchor spells headings as GitHub does.
func hasAnchor(text, anchor string) bool {
	return slices.ContainsFunc(headingLine.FindAllStringSubmatch(text, -1), func(heading []string) bool {
		return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-") == anchor
	})
}

func brokenLinks(t *testing.T, root fs.FS) (broken []string) {
	texts := pages(t, root)
	for name, text := range texts {
		for _, link := range linkTarget.FindAllStringSubmatch(codeSpan.ReplaceAllString(text, ""), -1) {
			file, anchor, anchored := strings.Cut(link[1], "#")
			if strings.Contains(file, "://") {
				continue
			}
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			if _, err := fs.Stat(root, target); err != nil || anchored && !hasAnchor(texts[target], anchor) {
				broken = append(broken, name+": "+link[1])
			}
		}
	}
	slices.Sort(broken)
	return broken
}

func TestEveryLinkResolves(t *testing.T) {
	for _, link := range brokenLinks(t, os.DirFS("../..")) {
		t.Errorf("%s leads nowhere", link)
	}
}

func TestABrokenLinkIsFound(t *testing.T) {
	got := brokenLinks(t, fstest.MapFS{
		"README.md": {Data: []byte("[a](docs/a.md#a-nodes-id) [b](docs/b.md) [`c`](docs/a.md#comment) `[d](d)`")},
		"docs/a.md": {Data: []byte("## A node's `ID`\n```sh\n# comment\n```\n[e](#a-nodes-id) [f](#f) [g](../README.md)")},
	})
	if want := []string{"README.md: docs/a.md#comment", "README.md: docs/b.md", "docs/a.md: #f"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	texts := pages(t, os.DirFS("../.."))
	_, table, found := strings.Cut(texts["README.md"], "\n## Manual\n")
	if !found {
		t.Fatal("README.md has no section Manual")
	}
	for name := range texts {
		if name != "README.md" && !strings.Contains(table, "]("+name+") |") {
			t.Errorf("the README's table has no row for %s", name)
		}
	}
}
