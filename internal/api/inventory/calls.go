package inventory

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
)

// A call's arguments may be made from the pillar or from a private file, so an inventory has only their hash. Whoever
// has the tree makes the same call, and finds its answer by that. Where an answer repeats a word of the arguments, as
// that of user.info does, it has the word's number instead.

var (
	hashed    = regexp.MustCompile(`^<arguments [0-9a-f]{32}>$`)
	word      = regexp.MustCompile(`[\pL\pN]+`)
	reference = regexp.MustCompile(`<word \d{1,6}>`)
)

// Arguments are those of one call.
type Arguments struct {
	function, text string
	words          []string
}

// ArgumentsOf takes in the arguments of a call. kwargs may be nil.
func ArgumentsOf(function string, args []value.Value, kwargs *value.Dict) (Arguments, error) {
	text, err := codec.JSON(value.NewList(value.NewList(args...), kwargs.Copy()), codec.JSONOptions{SortKeys: true})
	if err != nil {
		return Arguments{}, err
	}
	sorted, err := codec.ParseJSON("arguments", []byte(text))
	a := Arguments{function: function, text: text}
	mapTexts(sorted, func(text string) string {
		a.words = append(a.words, word.FindAllString(text, -1)...)
		return text
	})
	return a, err
}

// Hidden returns the one argument that stands for them all in an inventory.
func (a Arguments) Hidden() string {
	sum := sha256.Sum256([]byte(a.function + "\x00" + a.text))
	return fmt.Sprintf("<arguments %x>", sum[:16])
}

// Restore returns the answer that a node gave, from the one in an inventory.
func (a Arguments) Restore(answer value.Value) value.Value {
	return mapTexts(answer, func(text string) string {
		return reference.ReplaceAllStringFunc(text, func(found string) string {
			if at, _ := strconv.Atoi(word.FindAllString(found, -1)[1]); at < len(a.words) { // it is a few digits
				return a.words[at]
			}
			return found
		})
	})
}

// hide is the inverse of Restore. It reports false for an answer that has none.
func (a Arguments) hide(answer value.Value) (value.Value, bool) {
	numbers := make(map[string]int, len(a.words))
	for at, own := range slices.Backward(a.words) {
		numbers[own] = at
	}
	ambiguous := false
	hidden := mapTexts(answer, func(text string) string {
		ambiguous = ambiguous || strings.Contains(text, "<word ")
		return word.ReplaceAllStringFunc(text, func(found string) string {
			if at, repeated := numbers[found]; repeated {
				return fmt.Sprintf("<word %d>", at)
			}
			return found
		})
	})
	return hidden, !ambiguous
}

// mapTexts returns a copy of a value from JSON with each text changed, keys included.
func mapTexts(v value.Value, change func(string) string) value.Value {
	switch v := v.(type) {
	case string:
		return change(v)
	case *value.List:
		list := value.NewList()
		for _, item := range v.Items {
			list.Items = append(list.Items, mapTexts(item, change))
		}
		return list
	case *value.Dict:
		dict := value.NewDict()
		for key, item := range v.All() {
			dict.Set(mapTexts(key, change), mapTexts(item, change))
		}
		return dict
	}
	return v
}

// HideArguments returns a node's recorded calls as an inventory has them, or "" if none is left.
// A node is not trusted, so what is not a call is left out.
func HideArguments(calls string) string {
	if len(calls) > maxHiddenCalls {
		return ""
	}
	parsed, _ := codec.ParseJSON("calls", []byte(calls)) // what does not parse has no entries
	entries, _ := value.AsSequence(parsed)
	var kept []string
	size := len("[]")
	for _, item := range entries {
		entry, _ := item.(*value.Dict)
		if entry = hideCall(entry); entry == nil {
			continue
		}
		if text, err := codec.JSON(entry, codec.JSONOptions{}); err == nil && size+len(text) <= maxHiddenCalls {
			kept, size = append(kept, text), size+len(text)+1
		}
	}
	if len(kept) == 0 {
		return ""
	}
	return "[" + strings.Join(kept, ",") + "]"
}

func hideCall(entry *value.Dict) *value.Dict {
	function, named := entry.Get("fun").(string)
	args, _ := value.AsSequence(entry.Get("args"))
	kwargs, _ := entry.Get("kwargs").(*value.Dict)
	answer, answered := entry.Lookup("return")
	switch {
	case !named:
		return nil
	case !answered:
		return value.NewDict("fun", function, "absent", true)
	case kwargs.Len() == 0 && (len(args) == 0 || len(args) == 1 && hashed.MatchString(value.Str(args[0]))):
		return value.NewDict("fun", function, "args", value.NewList(args...), "kwargs", value.NewDict(), "return", answer)
	}
	arguments, err := ArgumentsOf(function, args, kwargs)
	answer, ok := arguments.hide(answer)
	if err != nil || !ok {
		return nil
	}
	return value.NewDict("fun", function, "args", value.NewList(arguments.Hidden()), "kwargs", value.NewDict(), "return", answer)
}
