package slot

import (
	"math/rand/v2"
	"strings"
	"testing"

	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
)

func echo(call render.Call) (value.Value, error) {
	return value.NewDict("args", value.NewList(call.Args...), "kwargs", call.Kwargs), nil
}

func TestForms(t *testing.T) {
	for text, want := range map[string]string{
		`f().args`:                    "[]",
		`f(1, a b, 'c d', '').args`:   "['1', 'ab', 'c d', '']",
		`f([1, (2)], a\,b).args`:      "['[1,(2)]', 'a,b']",
		`f(k="a=b", l = 2).kwargs`:    "{'k': 'a=b', 'l': '2'}",
		`f('~/a').args.0 ~ /b (c) ~ `: "~/a/b (c) ~",
		`f('\d \' \\').args.0`:        `\d ' \`,
	} {
		if got, err := Fill("__slot__:salt:"+text, echo); err != nil || value.Str(got) != want {
			t.Errorf("%s: got %s, %v; want %s", text, value.Str(got), err, want)
		}
	}
	for _, text := range []string{"f", "(a)", "f(a", "f('a)", "f([a)", "f(a)b", "f(a)."} {
		if _, err := Parse("__slot__:salt:" + text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestAnyQuotedTextArrivesWhole(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("a é\n'\"\\,=()[]{}~.#")
	quote := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	for range 2000 {
		text := make([]rune, random.IntN(10))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		if got, err := Fill("__slot__:salt:f('"+quote.Replace(string(text))+"').args.0", echo); err != nil || got != string(text) {
			t.Fatalf("%q: got %q, %v", string(text), got, err)
		}
	}
}
