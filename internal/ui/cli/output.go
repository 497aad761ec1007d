package cli

import (
	"encoding/json"
	"io"

	"github.com/spf13/cobra"
)

// The formats that every command with a result has.
const (
	Text = "text"
	JSON = "json"
)

// Output is the format chosen with -o.
type Output struct{ format string }

// AddOutput adds -o to cmd. The first of formats is the default; with none, they are text and json.
func AddOutput(cmd *cobra.Command, formats ...string) *Output {
	if len(formats) == 0 {
		formats = []string{Text, JSON}
	}
	output := &Output{}
	flag := newChoice(&output.format, formats)
	cmd.Flags().VarP(flag, "output", "o", flag.describe("output `format`"))
	return output
}

// Format returns the chosen format.
func (o *Output) Format() string { return o.format }

// IsJSON reports whether the chosen format is JSON.
func (o *Output) IsJSON() bool { return o.Format() == JSON }

// WriteJSON writes v as indented JSON, with a final newline.
func WriteJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}
