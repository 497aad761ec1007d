package arguments

import (
	"regexp"
	"strings"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
)

// keywordWord is NAME=VALUE on one line. As in Salt a==b is no keyword, and a last line end is dropped.
var keywordWord = regexp.MustCompile(`^([\pL_][\pL\pN_.-]*)=((?:[^=\n].*)?)\n?$`)

// FromWords reads the words of a command line as Salt's does.
func FromWords(words []string) (positional []value.Value, keywords *value.Dict) {
	keywords = value.NewDict()
	for _, word := range words {
		if parts := keywordWord.FindStringSubmatch(word); parts != nil {
			keywords.Set(parts[1], fromWord(parts[2]))
		} else {
			positional = append(positional, fromWord(word))
		}
	}
	return positional, keywords
}

// fromWord reads YAML, but for what is more likely meant as text: a mapping or a list without brackets, a text with
// a # or of several lines, digits with underscores, and whatever does not parse.
func fromWord(word string) value.Value {
	trimmed := strings.TrimSpace(word)
	switch {
	case word == "None":
		return nil
	case trimmed == "", trimmed == "---", trimmed == "...", word == "|", word == "!", strings.ContainsAny(word, "\t\r\n"),
		strings.Contains(word, "_") && strings.Trim(trimmed, "0123456789_") == "":
		return word
	}
	parsed, err := codec.LoadYAML("an argument", []byte(word))
	if err != nil {
		return word
	}
	hasComment := strings.Contains(word, "#")
	switch parsed.(type) {
	case bool, int, float64:
		return parsed
	case nil, string:
		if !hasComment {
			return parsed
		}
	case *value.Dict: // unlike in Salt, a # does not make a mapping of "echo a: b # c"
		if strings.HasPrefix(word, "{") {
			return parsed
		}
	case *value.List:
		if strings.HasPrefix(word, "[") {
			return parsed
		}
	}
	return word
}

// ToWords is for showing a call. FromWords reads each word back as the argument that it stands for.
func ToWords(positional []value.Value, keywords *value.Dict) []string {
	words := []string{}
	for _, v := range positional {
		word := toWord(v)
		if keywordWord.MatchString(word) {
			word = jsonWord(v)
		}
		words = append(words, word)
	}
	for name, v := range keywords.All() {
		words = append(words, value.Str(name)+"="+toWord(v))
	}
	return words
}

func toWord(v value.Value) string {
	switch v := v.(type) {
	case nil, bool:
		return value.Str(v)
	case string:
		if fromWord(v) == v {
			return v
		}
	}
	return jsonWord(v)
}

func jsonWord(v value.Value) string {
	text, err := codec.JSON(v, codec.JSONOptions{})
	if err != nil {
		return value.Str(v)
	}
	return text
}
