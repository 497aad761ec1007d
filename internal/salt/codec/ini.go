package codec

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
)

const defaultSection = "DEFAULT"

// INISections returns data as Python's configparser holds it: sections of texts, under keys in lower case.
func INISections(data value.Value) (*value.Dict, error) {
	given, ok := data.(*value.Dict)
	if !ok {
		return nil, errors.New("want a mapping of sections")
	}
	sections := value.NewDict()
	for key, body := range given.All() {
		name := value.Str(key)
		options, ok := body.(*value.Dict)
		if !ok || name == "" || strings.ContainsAny(name, "\r\n") {
			return nil, fmt.Errorf("the section %q must have a name of one line, and hold a mapping", name)
		}
		section := value.NewDict()
		for key, v := range options.All() {
			option := strings.ToLower(value.Str(key))
			if option == "" || option != strings.TrimSpace(option) || strings.ContainsAny(option, "=:\r\n") || strings.ContainsAny(option[:1], "#;[") {
				return nil, fmt.Errorf("%q in the section %s would not be read back as a key", option, name)
			}
			text, isText := value.AsString(v)
			if v == nil {
				return nil, fmt.Errorf("%s in the section %s has no value; for an empty one, give ''", option, name)
			} else if !isText {
				text = value.Str(v)
			}
			section.Set(option, text)
		}
		sections.Set(name, section)
	}
	return sections, nil
}

// INI writes the result of INISections as configparser does.
func INI(sections *value.Dict) string {
	var out strings.Builder
	write := func(name value.Value) {
		fmt.Fprintf(&out, "[%s]\n", name)
		for key, text := range sections.Get(name).(*value.Dict).All() {
			fmt.Fprintf(&out, "%s = %s\n", key, strings.ReplaceAll(value.Str(text), "\n", "\n\t"))
		}
		out.WriteByte('\n')
	}
	if defaults, ok := sections.Get(defaultSection).(*value.Dict); ok && defaults.Len() > 0 {
		write(defaultSection)
	}
	for name := range sections.All() {
		if name != defaultSection {
			write(name)
		}
	}
	return out.String()
}

// ParseINI reads configparser's format, and expands nothing in the values. Its error is a diag.Problem in origin.
func ParseINI(origin, text string) (*value.Dict, error) {
	sections := value.NewDict()
	var section *value.Dict
	var key string // whose value may go on in the next line
	var lines []string
	finish := func() {
		if key != "" {
			section.Set(key, strings.TrimRight(strings.Join(lines, "\n"), "\n"))
		}
		key = ""
	}
	pos, keyIndent := diag.Pos{File: origin}, 0
	for raw := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		pos.Line++
		line := strings.TrimSpace(raw)
		indent := strings.IndexFunc(raw, func(r rune) bool { return !unicode.IsSpace(r) })
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") {
			continue
		}
		if line == "" || key != "" && indent > keyIndent {
			lines = append(lines, line)
			continue
		}
		finish()
		at, end := strings.IndexAny(line, "=:"), strings.LastIndexByte(line, ']')
		switch {
		case line[0] == '[' && end > 1:
			if sections.Has(line[1:end]) {
				return nil, diag.At(pos, "this section is there twice")
			}
			section = value.NewDict()
			sections.Set(line[1:end], section)
		case section == nil || at < 1:
			return nil, diag.At(pos, "want [section], or key = value below one")
		default:
			key, keyIndent = strings.ToLower(strings.TrimSpace(line[:at])), indent
			lines = []string{strings.TrimSpace(line[at+1:])}
			if section.Has(key) {
				return nil, diag.At(pos, "this key is in its section twice")
			}
		}
	}
	finish()
	return sections, nil
}
