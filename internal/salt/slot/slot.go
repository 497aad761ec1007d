// Package slot reads Salt's slots: arguments such as __slot__:salt:user.info(bob).home ~ /bin, which stand for the
// answer of a function at the time when their state runs.
package slot

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
)

const prefix = "__slot__:"

var errMalformed = errors.New("a slot has the form __slot__:salt:module.function(argument, key=value).key ~ text, " +
	"in which .key and ~ text are optional")

// Slot is a call, and what is made of its answer.
type Slot struct {
	render.Call
	key     string // a path with dots into the answer
	suffix  string
	appends bool
}

// In reports whether a value is a slot or holds one.
func In(v value.Value) bool {
	if text, ok := v.(string); ok {
		return strings.HasPrefix(text, prefix)
	}
	return slices.ContainsFunc(value.Children(v), In)
}

// Fill returns v with each slot replaced by what it comes to. It leaves v as it is, and does not look into answers.
func Fill(v value.Value, call func(render.Call) (value.Value, error)) (value.Value, error) {
	if !In(v) {
		return v, nil
	}
	if text, ok := v.(string); ok {
		s, err := Parse(text)
		if err != nil {
			return nil, err
		}
		answer, err := call(s.Call)
		if err != nil {
			return nil, err
		}
		return s.finish(answer)
	}
	items := slices.Clone(value.Children(v))
	for i, item := range items {
		var err error
		if items[i], err = Fill(item, call); err != nil {
			return nil, err
		}
	}
	dict, isDict := v.(*value.Dict)
	if !isDict {
		return value.NewList(items...), nil
	}
	filled := value.NewDict()
	for i, key := range dict.Keys() {
		filled.Set(key, items[i])
	}
	return filled, nil
}

// All returns the slots in a value.
func All(v value.Value) ([]Slot, error) {
	if text, ok := v.(string); ok && In(text) {
		s, err := Parse(text)
		return []Slot{s}, err
	}
	var all []Slot
	for _, item := range value.Children(v) {
		found, err := All(item)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func (s Slot) finish(answer value.Value) (value.Value, error) {
	if s.key != "" {
		var found bool
		if answer, found = value.Traverse(answer, s.key, "."); !found {
			return nil, fmt.Errorf("the answer of %s has no key %s", s.Function, s.key)
		}
	}
	if !s.appends {
		return answer, nil
	}
	text, ok := value.AsString(answer)
	if !ok {
		return nil, fmt.Errorf("~ appends only to text, and %s gave a value of type %s", s.Function, value.TypeName(answer))
	}
	return text + s.suffix, nil
}

// Parse reads one slot. As in Salt, every argument is text, and loses the spaces that are not in quotes.
func Parse(text string) (Slot, error) {
	body, ok := strings.CutPrefix(text, prefix+"salt:")
	function, rest, opens := strings.Cut(body, "(")
	s := Slot{Call: render.Call{Function: strings.TrimSpace(function), Kwargs: value.NewDict()}}
	if !ok || !opens || s.Function == "" {
		return s, errMalformed
	}
	rest, closes := s.readArguments(rest)
	key, suffix, appends := strings.Cut(rest, "~")
	key, dotted := strings.CutPrefix(strings.TrimSpace(key), ".")
	if !closes || dotted == (key == "") {
		return s, errMalformed
	}
	s.key, s.suffix, s.appends = strings.TrimSpace(key), strings.TrimSpace(suffix), appends
	return s, nil
}

// readArguments reads up to the bracket that closes the call, and returns what follows it.
func (s *Slot) readArguments(text string) (rest string, closes bool) {
	var word strings.Builder
	var key string
	var quote rune
	var escaped, quoted bool
	depth := 0
	for at, c := range text {
		switch {
		case escaped:
			if quote != 0 && c != quote && c != '\\' {
				word.WriteByte('\\')
			}
			word.WriteRune(c)
			escaped = false
		case c == '\\':
			escaped = true
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word.WriteRune(c)
		case c == '"' || c == '\'':
			quote, quoted = c, true
		case unicode.IsSpace(c):
		case depth == 0 && c == '=' && key == "" && word.Len() > 0:
			key = word.String()
			word.Reset()
		case depth == 0 && (c == ',' || c == ')'):
			if key != "" {
				s.Kwargs.Set(key, word.String())
			} else if word.Len() > 0 || quoted {
				s.Args = append(s.Args, word.String())
			}
			if c == ')' {
				return text[at+1:], true
			}
			key, quoted = "", false
			word.Reset()
		default:
			if strings.ContainsRune("([{", c) {
				depth++
			} else if strings.ContainsRune(")]}", c) {
				depth--
			}
			word.WriteRune(c)
		}
	}
	return "", false
}
