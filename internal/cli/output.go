package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The formats that every command with a result has.
const (
	Text = "text"
	JSON = "json"
)

// Output is the format chosen with -o.
type Output struct{ choice *choice }

// AddOutput adds -o to cmd. The first of formats is the default; with none, they are text and json.
func AddOutput(cmd *cobra.Command, formats ...string) *Output {
	if len(formats) == 0 {
		formats = []string{Text, JSON}
	}
	output := &Output{choice: addChoice(cmd.Flags(), "output", "o", "output `format`", formats...)}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)))
	return output
}

// Format returns the chosen format.
func (o *Output) Format() string { return o.choice.chosen }

// IsJSON reports whether the chosen format is JSON.
func (o *Output) IsJSON() bool { return o.Format() == JSON }

// WriteJSON writes v as indented JSON, with a final newline.
func WriteJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

// choice is a flag that takes one of a few words.
type choice struct {
	chosen  string
	allowed []string
}

func addChoice(flags *pflag.FlagSet, name, shorthand, usage string, allowed ...string) *choice {
	flag := &choice{chosen: allowed[0], allowed: allowed}
	flags.VarP(flag, name, shorthand, usage+": "+strings.Join(allowed, ", "))
	return flag
}

func (c *choice) String() string { return c.chosen }

func (c *choice) Type() string { return "choice" }

func (c *choice) Set(text string) error {
	word := strings.ToLower(strings.TrimSpace(text))
	if !slices.Contains(c.allowed, word) {
		return fmt.Errorf("must be one of %s", strings.Join(c.allowed, ", "))
	}
	c.chosen = word
	return nil
}
