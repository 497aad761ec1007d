package files

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// CheckText refuses a file that an edit would corrupt. Any encoding that extends ASCII will do.
func CheckText(name, data string) error {
	if !isEditable(data) {
		return fmt.Errorf("%s is a binary file, or in an encoding such as UTF-16; convert it to UTF-8, or write it whole with file.managed", name)
	}
	return nil
}

func isEditable(data string) bool {
	return !strings.ContainsRune(data, 0) && !strings.HasPrefix(data, "\xff\xfe") && !strings.HasPrefix(data, "\xfe\xff")
}

// shown returns a file's text for a report, with each byte that is not UTF-8 as \xNN. It is false for a binary file.
func shown(data string) (string, bool) {
	if IsText(data) {
		return data, true
	}
	isControl := func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\n\v\f\r\x1b", r) }
	if !isEditable(data) || strings.ContainsFunc(data, isControl) {
		return "", false
	}
	var text strings.Builder
	for data != "" {
		r, size := utf8.DecodeRuneInString(data)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&text, `\x%02x`, data[0])
		} else {
			text.WriteString(data[:size])
		}
		data = data[size:]
	}
	return text.String(), true
}
