package markup

import (
	"encoding/csv"
	"errors"
	"fmt"
	"html"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"kmaster/internal/ui/console"
)

func randomText(random *rand.Rand) string {
	pieces := []string{"`", "```", "~~~", "|", `\`, "\n", "\r", " ", "@", "#", "1.", "-", "=", "<b>", "&amp;", "*", "[", "a", "é", "\x1b", "\xff", ":", `"`, ","}
	var text strings.Builder
	for range random.IntN(10) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestMarkdownEscapes(t *testing.T) {
	for _, test := range [][2]string{
		{Text("kube-proxy on node/gce: M n"), "kube-proxy on node/gce: M n"},
		{Text("@all, #12 and :+1:"), "@&#8203;all, #&#8203;12 and :&#8203;+1:"},
		{Text("![a](http://b) www.c"), `!&#8203;\[a\](http:&#8203;//b) www\.c`},
		{Text("<img src=x> &lt; a|b"), "&lt;img src=x&gt; &amp;lt; a&#124;b"},
		{Text("  /close\n# x"), `\/close\\n# x`},
		{Text("12. *a*"), `12\. \*a\*`},
		{Code("a`b"), "``a`b``"},
		{Code("`a"), "`` `a ``"},
		{Fence("diff", "````\n"), "`````diff\n````\n`````\n"},
		{Details("</summary>\n", "b\n"), "<details><summary><code>&lt;/summary&gt;\\n</code></summary>\n\nb\n\n</details>\n"},
		{Table([][]string{{"a", "b"}, {Code("x|y"), ""}}), "| a | b |\n|---|---|\n| `x\\|y` |  |\n"},
		{Clip("a\nb\nc\n", 6), "a\nb\nc\n"},
		{Clip("a\nb\nc\n", 3), "a\n... 2 lines left out\n"},
		{Clip("ééé", 3), "é... 4 bytes left out\n"},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}

func TestAnyTextStaysText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	escaped, active := regexp.MustCompile(`\\(.)`), regexp.MustCompile("[`*\\[<|~\n\r]|@[a1]|^[-=#]")
	for range 5000 {
		text := randomText(random)
		markdown := Text(text)
		shown := strings.ReplaceAll(html.UnescapeString(escaped.ReplaceAllString(markdown, "$1")), "\u200b", "")
		if shown != strings.TrimSpace(console.Line(text)) || active.MatchString(escaped.ReplaceAllString(markdown, "x")) {
			t.Fatalf("Text(%q) = %q, which shows as %q", text, markdown, shown)
		}
		block := Fence("", text)
		if fence, _, _ := strings.Cut(block, "\n"); strings.Count(block, fence) != 2 || strings.Contains(block, "\r") {
			t.Fatalf("Fence(%q) = %q", text, block)
		}
	}
}

func TestCSVHasNoFormulas(t *testing.T) {
	var out strings.Builder
	if err := WriteCSV(&out, [][]string{{"=1+1", " +1", "-1", "@a", "\t=1", "a-b", `",=1`, ""}}); err != nil {
		t.Fatal(err)
	}
	got, err := csv.NewReader(strings.NewReader(out.String())).Read()
	if want := []string{"'=1+1", "' +1", "'-1", "'@a", `\t=1`, "a-b", `",=1`, ""}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFitKeepsToItsLimitAndCountsWhatItLeavesOut(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		blocks := make([]Block, random.IntN(120))
		for i := range blocks {
			blocks[i] = Block{Name: strings.Repeat(randomText(random), random.IntN(9)), Full: "FULL" + strings.Repeat("é", random.IntN(400)) + "\n"}
			if random.IntN(2) == 0 {
				blocks[i].Brief = "BRIEF" + strings.Repeat("x", random.IntN(60)) + "\n"
			}
		}
		limit := 2000 + random.IntN(30000)
		got := Fit("head\n", blocks, limit)
		if len(got) > limit || !utf8.ValidString(got) || len(Fit("head\n", blocks, 0)) <= limit && strings.Contains(got, "Cut") {
			t.Fatalf("%d bytes for a limit of %d", len(got), limit)
		}
		brief := strings.Count(got, "BRIEF")
		for what, count := range map[string]int{"Shown without detail": brief, "Left out": len(blocks) - brief - strings.Count(got, "FULL")} {
			if (count > 0) != strings.Contains(got, fmt.Sprintf("%s (%d)", what, count)) {
				t.Fatalf("want %q for %d blocks in: %s", what, count, got[strings.LastIndex(got, ">"):])
			}
		}
	}
}

func TestDiffLinesTellHeadersFromRemovedDashes(t *testing.T) {
	got := diffLines("--- a\n+++ b\n@@ -1 +1 @@\n--- x\n-y\n+z\r\n same")
	want := []Badge{{"--- a\n+++ b\n", Muted}, {"@@ -1 +1 @@\n", Info}, {"--- x\n-y\n", Bad}, {"+z\\r\n", Good}, {" same", Plain}}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("disk full") }

func TestAPageReportsAFailedWrite(t *testing.T) {
	page := NewPage(fullDisk{}, "title")
	page.Add(Panel{})
	if err := page.Close(Overview{}); err == nil {
		t.Error("no error")
	}
}
