package suggest

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestClosest(t *testing.T) {
	known := []string{"apply", "list", "lint", "data-dir", "größe", "id"}
	for word, want := range map[string]string{
		"aply": "apply", "appyl": "apply", "APPLY": "apply", "data_dir": "data-dir", "grösse": "größe", "ID": "id",
		"lint": "lint", "lit": "list",
		"": "", "ip": "", "serve": "", strings.Repeat("apply", 1000): "",
	} {
		if got, ok := Closest(word, known); got != want || ok != (want != "") {
			t.Errorf("Closest(%.20q) = %q, %v; want %q", word, got, ok, want)
		}
	}
}

func TestOneTypoIsAlwaysFound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.StringMatching(`[a-zé]{4,12}`).Draw(t, "word")
		typed := []rune(word)
		at := rapid.IntRange(0, len(typed)-2).Draw(t, "at")
		switch rapid.IntRange(0, 2).Draw(t, "typo") {
		case 0:
			typed[at], typed[at+1] = typed[at+1], typed[at]
		case 1:
			typed[at] = '_'
		case 2:
			typed = append(typed[:at], typed[at+1:]...)
		}
		if got, _ := Closest(string(typed), []string{"0000", word}); got != word {
			t.Fatalf("Closest(%q) = %q", string(typed), got)
		}
	})
}

func TestDidYouMeanIsEmptyUnlessAWordIsNear(t *testing.T) {
	for word, want := range map[string]string{"aply": `; did you mean "apply"?`, "serve": ""} {
		if got := DidYouMean(word, []string{"apply"}).String(); got != want {
			t.Errorf("%q gives %q, want %q", word, got, want)
		}
	}
}
