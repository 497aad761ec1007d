package modules_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// quotation is a block of Go in the guide, and the path that ends the paragraph before it.
var quotation = regexp.MustCompile("(?s)`([\\w/]+\\.go)`:\n\n```go\n(.*?)```")

func TestTheGuideQuotesTheCodeAsItIs(t *testing.T) {
	read := func(name string) string {
		text, err := os.ReadFile("../../" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	guide := read("CONTRIBUTING.md")
	quotations := quotation.FindAllStringSubmatch(guide, -1)
	if blocks := strings.Count(guide, "```go"); blocks == 0 || len(quotations) != blocks {
		t.Errorf("%d of the %d blocks of Go name their file", len(quotations), blocks)
	}
	for _, q := range quotations {
		code, quoted := read(q[1]), q[2]
		if isWhole := strings.HasPrefix(quoted, "package "); !strings.Contains(code, quoted) || isWhole && code != quoted {
			t.Errorf("CONTRIBUTING.md does not quote %s as it is now", q[1])
		}
	}
}
