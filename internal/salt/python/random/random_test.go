package random

import (
	"fmt"
	"math/big"
	"testing"
)

// The answers are Python's.
func TestDrawsAreThoseOfPython(t *testing.T) {
	for want, got := range map[string]any{
		"52":            FromText("web1").IntN(60),
		"893569237":     FromText("é").IntN(1 << 30),
		"968":           FromNumber(big.NewInt(-12345678901)).IntN(1000),
		"[49 97 53]":    Sample(FromNumber(new(big.Int)).IntN, 100, 3),
		"[141 456 817]": Sample(FromText("s").IntN, 900, 900)[897:],
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
