package postgres

import (
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/kit/edit"
)

// maxName is the most bytes that PostgreSQL keeps of a name. It cuts a longer one, which may then be another object's.
const maxName = 63

// identifier quotes a name for SQL.
func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// literal quotes a text for SQL, in the form that does not depend on standard_conforming_strings.
func literal(text string) string {
	return "E'" + strings.NewReplacer(`\`, `\\`, `'`, `''`, "\n", `\n`, "\r", `\r`, "\x00", `\000`).Replace(text) + "'"
}

// option returns a keyword with its quoted value, or nothing if that is empty.
func option(keyword string, quote func(string) string, text string) string {
	if text == "" {
		return ""
	}
	return " " + keyword + " " + quote(text)
}

// checkName refuses names that PostgreSQL cannot keep as they are.
func checkName(argument string, names ...string) error {
	for _, name := range names {
		if len(name) > maxName {
			return arguments.Invalid(argument, "PostgreSQL takes names of up to %d bytes", maxName)
		}
	}
	return edit.OneLine(argument, names...)
}

// checkRequiredName is checkName for a name that must not be empty.
func checkRequiredName(argument, name string) error {
	if name == "" {
		return arguments.Invalid(argument, "the name must not be empty")
	}
	return checkName(argument, name)
}
