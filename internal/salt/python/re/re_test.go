package re_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"kmaster/internal/salt/python/re"
)

func compile(t *testing.T, pattern string, flags re.Flags) *re.Regexp {
	t.Helper()
	re, err := re.Compile(pattern, flags)
	if err != nil {
		t.Fatal(err)
	}
	return re
}

func TestSub(t *testing.T) {
	for _, c := range []struct {
		pattern          string
		flags            re.Flags
		text, repl, want string
		limit, count     int
	}{
		{`(?P<k>\w+)=(\d)`, 0, "a=1 é=2", `\2\g<k>\g<0>`, "1aa=1 2éé=2", 0, 2},
		{`^#?Port.*$`, re.Multiline, "#Port 1\nPort 2\n", `$1\t\.`, "$1\t\\.\nPort 2\n", 1, 1},
		{`x*`, 0, "axb", "-", "-a--b-", 0, 4},
		{`b*?`, 0, "ab", `<\g<0>>`, "<>a<><b><>", 0, 4},
		{`(a)|(b)`, 0, "ab", `[\2]`, "[][b]", 0, 2},
		{`a\Z`, re.Multiline, "a\na\n", "", "a\na\n", 0, 0},
		{`A . # any`, re.IgnoreCase | re.DotAll | re.Verbose, "a\n", "x", "x", 0, 1},
		{`(?P<q>['"])[[\_]{,2}(?P=q)`, 0, `'[_' "'`, "s", `s "'`, 0, 1},
		{`(.)b`, 0, "\xe9\xffb\xe8", `\1\1`, "\xe9\xff\xff\xe8", 0, 1},
	} {
		got, count, err := compile(t, c.pattern, c.flags).Sub(c.text, c.repl, c.limit)
		if err != nil || got != c.want || count != c.count {
			t.Errorf("%s: got %q, %d, %v, want %q, %d", c.pattern, got, count, err, c.want, c.count)
		}
	}
}

func TestMatchIsAnchoredAndSearchIsNot(t *testing.T) {
	re, text := compile(t, `x|(b)(c)?`, re.Multiline), "\xffé\nb"
	if match, err := re.Match(text); match != nil || err != nil {
		t.Errorf("Match gave %v, %v", match, err)
	}
	match, err := re.Search(text)
	if err != nil || match == nil || match.Start != 4 || match.End != 5 || match.Groups() != 2 {
		t.Fatalf("Search gave %+v, %v", match, err)
	}
	first, _ := match.Group(1)
	if _, tookPart := match.Group(2); first != "b" || tookPart {
		t.Errorf("got groups %q, %v", first, tookPart)
	}
}

func TestBadSyntaxIsRefused(t *testing.T) {
	for _, pattern := range []string{`(`, `[a`, `\`, `\q`, `\p{L}`, `\2`, `(?<n>a)`, `(?P=n)`, `(?a)\w`, `*`, strings.Repeat("(", 300) + strings.Repeat(")", 300)} {
		if _, err := re.Compile(pattern, 0); err == nil {
			t.Errorf("%s was accepted", pattern)
		}
	}
	for _, repl := range []string{`\`, `\2`, `\g<n>`, `\d`} {
		if _, _, err := compile(t, "(a)", 0).Sub("a", repl, 0); err == nil {
			t.Errorf("the replacement %s was accepted", repl)
		}
	}
}

func TestSlowMatchIsRefusedWithoutQuotingTheText(t *testing.T) {
	_, err := compile(t, `(a+)+$`, 0).Search(strings.Repeat("a", 60) + "!")
	if err == nil || !strings.Contains(err.Error(), "limit") || strings.Contains(err.Error(), "aaa") {
		t.Errorf("got %v", err)
	}
}

func TestEscapedTextMatchesItself(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		chars := []rune{'é'}
		for range random.IntN(8) {
			chars = append(chars, random.Int32N(128))
		}
		text := string(chars)
		if match, err := compile(t, re.Escape(text), re.Verbose).Match(text); match == nil || match.End != len(text) {
			t.Fatalf("%q: got %v, %v", text, match, err)
		}
	}
}
