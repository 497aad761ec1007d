package shellquote_test

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"kmaster/internal/base/shellquote"
)

func TestQuoteWritesWhatPythonDoes(t *testing.T) {
	for text, want := range map[string]string{
		"":             `''`,
		"a@%+=:,./-_Z": `a@%+=:,./-_Z`,
		"a b":          `'a b'`,
		"a\n":          "'a\n'",
		"it's":         `'it'"'"'s'`,
		"é":            `'é'`,
		"~":            `'~'`,
	} {
		if got := shellquote.Quote(text); got != want {
			t.Errorf("Quote(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestTheShellReadsBackEveryWord(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "-", "=", "'", `"`, `\`, " ", "\n", "$HOME", "$(echo x)", "`", "*", "~", "é"}
	words := make([]string, 3000)
	script := `printf '%s\0'`
	for i := range words {
		for range random.IntN(6) {
			if random.IntN(2) == 0 {
				words[i] += pieces[random.IntN(len(pieces))]
			} else {
				words[i] += string([]byte{byte(1 + random.IntN(255))})
			}
		}
		script += " " + shellquote.Quote(words[i])
	}

	sh := exec.CommandContext(t.Context(), "sh")
	sh.Dir, sh.Stdin = t.TempDir(), strings.NewReader(script)
	out, err := sh.Output()
	if err != nil {
		t.Fatal(err)
	}
	got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
	if len(got) != len(words) {
		t.Fatalf("the shell read %d words of %d", len(got), len(words))
	}
	for i, word := range words {
		if got[i] != word {
			t.Errorf("the shell read %s as %q, want %q", shellquote.Quote(word), got[i], word)
		}
	}
}
