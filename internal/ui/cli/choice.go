package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// choice is a flag that takes one of a few words.
type choice struct {
	chosen  *string
	allowed []string
}

// AddChoice adds a flag that takes one of a few words, in any letter case. The first is the default; "" means none.
func AddChoice(flags *pflag.FlagSet, chosen *string, name, usage string, allowed ...string) {
	flag := newChoice(chosen, allowed)
	flags.Var(flag, name, flag.describe(usage))
}

func newChoice(chosen *string, allowed []string) *choice {
	*chosen = allowed[0]
	if *chosen == "" {
		allowed = allowed[1:]
	}
	return &choice{chosen, allowed}
}

func (c *choice) describe(usage string) string { return usage + ": " + strings.Join(c.allowed, ", ") }

func (c *choice) String() string { return *c.chosen }

func (c *choice) Type() string { return "choice" }

func (c *choice) Set(text string) error {
	word := strings.ToLower(strings.TrimSpace(text))
	if !slices.Contains(c.allowed, word) {
		return fmt.Errorf("must be one of %s", strings.Join(c.allowed, ", "))
	}
	*c.chosen = word
	return nil
}
