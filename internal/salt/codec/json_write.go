package codec

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf16"

	"kmaster/internal/salt/value"
)

// JSONOptions are the arguments of Python's json.dumps.
type JSONOptions struct {
	SortKeys bool
	// ASCII escapes all other characters.
	ASCII bool
	// Indent is the number of spaces for each level. With 0, all goes on one line, unless Multiline is set.
	Indent    int
	Multiline bool
	// Comma and Colon replace the separators, if set.
	Comma, Colon string
}

// JSON is Python's json.dumps. The text has no final newline.
func JSON(v value.Value, options JSONOptions) (text string, err error) {
	defer value.CatchLimit(&err)
	value.CheckText(options.Indent)
	w := jsonWriter{JSONOptions: options}
	w.Multiline = w.Multiline || w.Indent > 0
	w.Colon = cmp.Or(w.Colon, ": ")
	if w.Multiline {
		w.Comma = cmp.Or(w.Comma, ",")
	}
	w.Comma = cmp.Or(w.Comma, ", ")
	if err := w.write(v, 0); err != nil {
		return "", err
	}
	return w.out.String(), nil
}

type jsonWriter struct {
	JSONOptions
	out  strings.Builder
	walk value.Walk
}

func (w *jsonWriter) write(v value.Value, level int) error {
	value.CheckText(w.out.Len())
	if text, ok := value.AsString(v); ok {
		w.quote(text)
		return nil
	}
	if text, ok := jsonLiteral(v); ok {
		w.out.WriteString(text)
		return nil
	}
	if items, ok := value.AsSequence(v); ok {
		return w.container("[]", items, level, w.write)
	}
	dict, ok := v.(*value.Dict)
	if !ok {
		return fmt.Errorf("an object of type %s is not JSON serializable", value.TypeName(v))
	}
	pairs := dict.Pairs()
	if w.SortKeys {
		if err := sortPairs(pairs); err != nil {
			return fmt.Errorf("sorting keys: %w", err)
		}
	}
	return w.container("{}", pairs, level, w.member)
}

func (w *jsonWriter) member(pair value.Value, level int) error {
	key, v := splitPair(pair)
	name, ok := value.AsString(key)
	if !ok {
		if name, ok = jsonLiteral(key); !ok {
			return fmt.Errorf("JSON keys must be str, int, float, bool or None, not %s", value.TypeName(key))
		}
	}
	w.quote(name)
	w.out.WriteString(w.Colon)
	return w.write(v, level)
}

func (w *jsonWriter) container(brackets string, items []value.Value, level int, write func(value.Value, int) error) error {
	w.walk.Enter(len(items))
	defer w.walk.Leave()
	w.out.WriteByte(brackets[0])
	for i, item := range items {
		if i > 0 {
			w.out.WriteString(w.Comma)
		}
		w.newline(level + 1)
		if err := write(item, level+1); err != nil {
			return err
		}
	}
	if len(items) > 0 {
		w.newline(level)
	}
	w.out.WriteByte(brackets[1])
	return nil
}

func (w *jsonWriter) newline(level int) {
	if w.Multiline {
		value.CheckText(w.out.Len() + level*w.Indent)
		w.out.WriteByte('\n')
		w.out.WriteString(strings.Repeat(" ", level*max(w.Indent, 0)))
	}
}

func (w *jsonWriter) quote(text string) {
	w.out.WriteByte('"')
	for _, r := range text {
		switch short := strings.IndexRune("\"\\\b\f\n\r\t", r); {
		case short >= 0:
			w.out.WriteByte('\\')
			w.out.WriteByte(`"\bfnrt`[short])
		case r < ' ' || w.ASCII && r > '~':
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&w.out, `\u%04x`, unit)
			}
			value.CheckText(w.out.Len())
		default:
			w.out.WriteRune(r)
		}
	}
	w.out.WriteByte('"')
}

func jsonLiteral(v value.Value) (string, bool) {
	switch v := v.(type) {
	case nil:
		return "null", true
	case literal:
		return string(v), true
	case bool, int:
		return strings.ToLower(value.Repr(v)), true
	case float64:
		if math.IsNaN(v) {
			return "NaN", true
		}
		return strings.Replace(value.Repr(v), "inf", "Infinity", 1), true
	}
	return "", false
}

func splitPair(pair value.Value) (key, v value.Value) {
	items, _ := value.AsSequence(pair)
	return items[0], items[1]
}

// sortPairs sorts the entries of a mapping by key. After an error their order is arbitrary.
func sortPairs(pairs []value.Value) (err error) {
	slices.SortStableFunc(pairs, func(a, b value.Value) int {
		left, _ := splitPair(a)
		right, _ := splitPair(b)
		order, unordered := value.Compare(left, right)
		if unordered != nil {
			err = unordered
		}
		return order
	})
	return err
}
