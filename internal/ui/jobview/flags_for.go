package jobview

import "kmaster/internal/ui/cli"

// FlagsFor is for a command that has an -o of its own, and prints a report as part of its output.
func FlagsFor(output *cli.Output) *Flags { return &Flags{output: output} }
