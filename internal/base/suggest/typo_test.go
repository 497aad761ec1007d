package suggest

import "testing"

func TestOnlyANearMissIsTakenForATypo(t *testing.T) {
	known := []string{"context", "contents", "mode", "makedirs"}
	for word, want := range map[string]string{
		"content": "contents", "mdoe": "mode", "Make-Dirs": "makedirs", "mkedir": "", "makdirz": "makedirs", "nakedirz": "", "mo": "",
	} {
		if got, ok := Typo(word, known); got != want || ok != (want != "") {
			t.Errorf("%q is taken for %q, %v; want %q", word, got, ok, want)
		}
	}
}
