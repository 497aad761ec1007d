// Package shellquote writes text as one word of a POSIX shell command.
package shellquote

import "strings"

const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-"

// Quote returns text as one argument, with no quotes where it needs none. Templates write the result into files, so it
// is Python's shlex.quote byte for byte.
func Quote(text string) string {
	if text != "" && strings.Trim(text, safe) == "" {
		return text
	}
	return Always(text)
}

// Always is Quote for the first word of a command, where a bare A=b would be an assignment and a bare if a keyword.
func Always(text string) string { return "'" + strings.ReplaceAll(text, "'", `'"'"'`) + "'" }
