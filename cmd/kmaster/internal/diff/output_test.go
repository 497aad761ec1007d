package diff_test

import (
	"strings"
	"testing"

	"kmaster/cmd/kmaster/internal/diff/difftest"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/markup"
)

func TestMarkdownFitsAComment(t *testing.T) {
	long := "-- states/c --\n" + strings.Repeat("a line of text\n", 20_000)
	many := difftest.MainSLS + "{% for i in range(2000) %}\n/file{{ i }}: {file.managed: [contents: text]}\n{% endfor %}\n"
	for edits, texts := range map[string][]string{long: {"+a line of text", "lines left out"}, many: {"/file0", "eft out"}} {
		r := difftest.Trees(t, difftest.Chain, edits, "-o", "markdown").Expect(cli.OK, texts...)
		if len(r.Stdout) > markup.CommentLimit {
			t.Errorf("the comment has %d bytes", len(r.Stdout))
		}
	}
}

func TestTreeContentStaysText(t *testing.T) {
	edits := difftest.MainSLS + `"<img src=x>\e[2J": {file.managed: [name: /f, contents: "<img src=y>\e[2J\n` + "```" + `"]}` + "\n"
	difftest.Trees(t, difftest.Chain, edits).Expect(cli.OK, "<img src=y>", "!\x1b")
	difftest.Trees(t, difftest.Chain, edits, "-o", "html").Expect(cli.OK, "&lt;img src=y&gt;", "!<img")
	difftest.Trees(t, difftest.Chain, edits, "-o", "markdown").Expect(cli.OK, "````diff\n", "**\n\n**added**", "!\x1b")
}
