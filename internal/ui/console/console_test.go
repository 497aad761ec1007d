package console

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"größe \"日本\" \\ \ufffd\n\tx": "größe \"日本\" \\ \ufffd\n\tx",
		"\x1b[2J\r\a\x7f":             `\x1b[2J\r\a\x7f`,
		"\u009b \u202e \xff":          `\u009b \u202e \xff`,
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestLineLeavesNoControlCharacter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		got := Line(string(rapid.SliceOf(rapid.Byte()).Draw(t, "text")))
		if !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) {
			t.Fatalf("got %q", got)
		}
	})
}
