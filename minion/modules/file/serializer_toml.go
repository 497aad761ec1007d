package file

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
)

// tomlFormat lays a file out as Python's toml package does, so that one which Salt has written needs no change.
type tomlFormat struct{}

func (*tomlFormat) normal(data value.Value) (value.Value, error) { return data, nil }

func (*tomlFormat) parse(string, string) (value.Value, error) {
	return nil, errTOMLMerge
}

var errTOMLMerge = arguments.Unsupported("merge_if_exists", "it is not supported for toml")

// tomlTable is a mapping that gets a heading of its own.
type tomlTable struct {
	heading string
	entries *value.Dict
}

func (*tomlFormat) write(data value.Value) (string, error) {
	top, isMapping := data.(*value.Dict)
	if !isMapping {
		return "", arguments.Invalid("dataset", "TOML needs a mapping")
	}
	if err := checkTOML(top); err != nil {
		return "", &arguments.Error{Name: "dataset", Err: err}
	}
	var text strings.Builder
	body, tables := tomlBody(top, "")
	text.WriteString(body)
	for ; len(tables) > 0; tables = tables[1:] {
		body, below := tomlBody(tables[0].entries, tables[0].heading+".")
		if body != "" || len(below) == 0 {
			if text.Len() > 0 && !strings.HasSuffix(text.String(), "\n\n") {
				text.WriteString("\n")
			}
			text.WriteString("[" + tables[0].heading + "]\n" + body)
		}
		tables = append(tables, below...)
	}
	return text.String() + "\n", nil
}

// checkTOML refuses what TOML cannot say. A key with no value is left out, as in Salt.
func checkTOML(v value.Value) error {
	if text, _ := value.AsString(v); !utf8.ValidString(text) {
		return errors.New("TOML cannot hold bytes that are not UTF-8; encode them in Base64")
	}
	if list, isList := v.(*value.List); isList && slices.ContainsFunc(list.Items, func(item value.Value) bool { return item == nil }) {
		return errors.New("a list in TOML cannot hold null")
	}
	for _, child := range value.Children(v) {
		if err := checkTOML(child); err != nil {
			return err
		}
	}
	return nil
}

// tomlBody returns the values of a table and then its arrays of tables, and apart from them the tables below it.
func tomlBody(entries *value.Dict, prefix string) (text string, below []tomlTable) {
	var values, arrays strings.Builder
	for key, v := range entries.All() {
		name := tomlKey(key)
		switch table, isTable := v.(*value.Dict); {
		case v == nil:
		case isTable:
			below = append(below, tomlTable{prefix + name, table})
		case isTableArray(v):
			for _, item := range v.(*value.List).Items {
				arrays.WriteString(tomlArrayItem(item.(*value.Dict), prefix+name))
			}
		default:
			values.WriteString(name + " = " + tomlValue(v) + "\n")
		}
	}
	return values.String() + arrays.String(), below
}

func isTableArray(v value.Value) bool {
	list, isList := v.(*value.List)
	return isList && len(list.Items) > 0 && !slices.ContainsFunc(list.Items, func(item value.Value) bool { _, ok := item.(*value.Dict); return !ok })
}

func tomlArrayItem(entries *value.Dict, heading string) string {
	var text strings.Builder
	text.WriteString("[[" + heading + "]]\n")
	body, tables := tomlBody(entries, heading+".")
	if strings.HasPrefix(body, "[") {
		text.WriteString("\n" + body)
	} else {
		text.WriteString(body + "\n")
	}
	for ; len(tables) > 0; tables = tables[1:] {
		body, below := tomlBody(tables[0].entries, tables[0].heading+".")
		if body != "" || len(below) == 0 {
			text.WriteString("[" + tables[0].heading + "]\n" + body)
		}
		tables = append(tables, below...)
	}
	return text.String()
}

var bareTOMLKey = regexp.MustCompile(`^[\w-]+$`)

func tomlKey(key value.Value) string {
	if text := value.Str(key); bareTOMLKey.MatchString(text) {
		return text
	}
	return tomlText(value.Str(key))
}

func tomlValue(v value.Value) string {
	var parts []string
	switch v := v.(type) {
	case bool, int:
		return fmt.Sprint(v)
	case float64:
		return strings.NewReplacer("e+0", "e+", "e-0", "e-").Replace(value.Str(v))
	case *value.List:
		for _, item := range v.Items {
			parts = append(parts, " "+tomlValue(item)+",")
		}
		return "[" + strings.Join(parts, "") + "]"
	case *value.Dict:
		for key, item := range v.All() {
			if item != nil {
				parts = append(parts, tomlKey(key)+" = "+tomlValue(item))
			}
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	}
	return tomlText(value.Str(v))
}

func tomlText(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		if at := strings.IndexRune("\"\\\n\r\t", r); at >= 0 {
			quoted.WriteString(`\` + `"\nrt`[at:at+1])
		} else if r < ' ' || r == 0x7f {
			fmt.Fprintf(&quoted, `\u%04x`, r)
		} else {
			quoted.WriteRune(r)
		}
	}
	return `"` + quoted.String() + `"`
}
