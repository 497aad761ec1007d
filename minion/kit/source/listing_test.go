package source

import (
	"net/url"
	"strings"
	"testing"
)

func TestFindDigest(t *testing.T) {
	right, wrong := strings.Repeat("a", 64), strings.Repeat("b", 64)
	for listing, name := range map[string]string{
		"WRONG  ./gtk/initrd\nRIGHT  ./text/initrd":     "./text/initrd",
		"WRONG  gtk/initrd\r\nRIGHT *text/initrd\r\n":   "https://h/images/text/initrd",
		"WRONG  old/tool\nRIGHT  tool":                  "https://h/v1/tool",
		"WRONG  b.iso\nRIGHT  a b.iso":                  "https://h/a%20b.iso",
		"WRONG  a b.iso\nRIGHT  b.iso":                  "https://h/b.iso",
		"WRONG  c\nRIGHT  a%20b":                        "https://h/a%20b",
		"SHA256(g)= WRONG\nSHA256(f)= RIGHT":            "/srv/f",
		"SHA2-256(g)= WRONG\nSHA2-256(f (1))= RIGHT":    "f (1)",
		"\ufeffSHA256 (f) = RIGHT\nSHA256 (g) = WRONG":  "f",
		"g WRONG\nf sha256=RIGHT":                       "f",
		" WRONG 12 main/Release\n RIGHT 7 main/Sources": "https://h/main/Sources",
		"RIGHT": "f",
	} {
		got, _ := findDigest(strings.NewReplacer("RIGHT", right, "WRONG", wrong).Replace(listing), "", name)
		if got.hex != right {
			t.Errorf("%s in %q: got %q", name, listing, got.hex)
		}
	}
	if got, ok := findDigest(wrong+"  a\n"+wrong+"  b\n", "c"); ok {
		t.Errorf("a name that is not listed got %s", got)
	}
}

func TestSameServer(t *testing.T) {
	for pair, want := range map[string]bool{
		"http://h https://h": true, "https://h https://H:443": true,
		"https://h http://h": false, "https://h https://a.h": false, "http://h:81 http://h:82": false,
	} {
		first, second, _ := strings.Cut(pair, " ")
		from, _ := url.Parse(first)
		to, _ := url.Parse(second)
		if sameServer(from, to) != want {
			t.Errorf("%s: want %v", pair, want)
		}
	}
}
