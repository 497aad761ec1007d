package files

import (
	"math/rand/v2"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

func TestTheDiffOfANewFileIsTheLibrarys(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "+", " ", "\n", "\n", "\r\n", "é"}
	for range 500 {
		text := ""
		for range random.IntN(12) {
			text += pieces[random.IntN(len(pieces))]
		}
		if got, want := unified("/dev/null", "/f", "", text), udiff.Unified("/dev/null", "/f", "", text); got != want {
			t.Fatalf("%q: got %q, want %q", text, got, want)
		}
	}
}
