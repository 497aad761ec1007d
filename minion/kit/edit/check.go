package edit

import (
	"strings"
	"unicode"

	"kmaster/internal/salt/arguments"
)

// OneLine refuses texts that would add a line to a file. Its errors do not quote them, as they may be secret.
func OneLine(argument string, texts ...string) error {
	for _, text := range texts {
		if strings.ContainsAny(text, "\r\n\x00") {
			return arguments.Invalid(argument, "the text must not hold a line break or a NUL")
		}
	}
	return nil
}

// Operand refuses texts that are not one line, are empty, or that a program would take for an option.
func Operand(argument string, texts ...string) error {
	for _, text := range texts {
		if text == "" || text[0] == '-' {
			return arguments.Invalid(argument, "the text must not be empty or start with a dash")
		}
	}
	return OneLine(argument, texts...)
}

// Word is Operand for texts that must also stay one field of a line.
func Word(argument string, texts ...string) error {
	if err := Operand(argument, texts...); err != nil {
		return err
	}
	for _, text := range texts {
		if strings.ContainsFunc(text, unicode.IsSpace) || strings.Contains(text, "#") {
			return arguments.Invalid(argument, "the text must be one word, with no space or #")
		}
	}
	return nil
}
