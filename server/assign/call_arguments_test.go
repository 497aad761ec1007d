package assign

import (
	"slices"
	"testing"
)

func TestMaskedParts(t *testing.T) {
	for _, c := range []struct {
		text, masked string
		want         []string
	}{
		{"pw", "**********", []string{"pw"}},
		{"login a:one b:two now", "login a:********** b:********** now", []string{"one", "two"}},
		{"plain", "plain", nil},
		{"other", "login **********", nil},
	} {
		if got := maskedParts(c.text, c.masked); !slices.Equal(got, c.want) {
			t.Errorf("%q as %q: got %q", c.text, c.masked, got)
		}
	}
}
