package edit

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestEditsKeepTheOtherBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", " ", "\n", "\r\n", "\r", "\ufeff", "\xff"}
	for range 2000 {
		original := ""
		for range random.IntN(10) {
			original += pieces[random.IntN(len(pieces))]
		}
		text := Parse(original)
		if got := text.String(); got != original {
			t.Fatalf("%q came back as %q", original, got)
		}
		text.Append("new")
		got := text.String()
		if lines := Parse(got).Lines; !strings.HasPrefix(got, strings.TrimSuffix(original, "\r")) || lines[len(lines)-1].Text != "new" {
			t.Fatalf("appending to %q gave %q", original, got)
		}
	}
}
