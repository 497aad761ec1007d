package files

import "strings"

// AppendLine adds a line to a text, whose last line may lack its end.
func AppendLine(text, line string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + line + "\n"
}
