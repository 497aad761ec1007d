package setkeys

import (
	"cmp"
	"slices"
	"strings"

	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/value"
)

// suggest returns the key that an unread one was meant to be, or "".
func (w *Watch) suggest(key string) string {
	marks := w.marks[slices.Index(w.keys, key)]
	words := strings.Split(key, ":")
	split := strings.FieldsFunc(key, func(r rune) bool { return r == ':' || r == '.' || r == '/' }) // as if these were colons
	for _, words := range [][]string{words, split} {
		if meant := w.respell(words, marks); meant != "" && meant != key {
			return meant
		}
	}
	return w.elsewhere(w.pillar, nil, words[len(words)-1])
}

// respell replaces each word by the nearest that the pillar has there, or that was looked up there and not found.
func (w *Watch) respell(typed []string, marks []*value.Mark) string {
	words, dict := slices.Clone(typed), w.pillar
	for i, word := range typed {
		var known []string
		for key, v := range dict.Inspect() {
			if name := value.Str(key); !w.isNew(append(words[:i:i], name), v) {
				known = append(known, name)
			}
		}
		if i < len(marks) {
			known = append(known, marks[i].Missed()...)
		}
		closest, found := suggest.Closest(word, known)
		if !found && dict != nil && i == len(typed)-1 {
			return ""
		}
		if !slices.Contains(known, word) {
			words[i] = cmp.Or(closest, word)
		}
		steps := follow(dict, words[i:i+1])
		switch {
		case len(steps) > 0:
			dict, _ = steps[0].value.(*value.Dict)
		case found || dict == nil: // what lies below a key that was only looked up is not known
			dict = nil
		default:
			return ""
		}
	}
	return strings.Join(words, ":")
}

// isNew reports whether v, at a path, holds nothing but what the watched keys have put there.
func (w *Watch) isNew(words []string, v value.Value) bool {
	path := strings.Join(words, ":")
	if slices.Contains(w.keys, path) {
		return true
	}
	dict, ok := v.(*value.Dict)
	if !ok || !slices.ContainsFunc(w.keys, func(key string) bool { return strings.HasPrefix(key, path+":") }) {
		return false
	}
	for key, inner := range dict.Inspect() {
		if !w.isNew(append(slices.Clip(words), value.Str(key)), inner) {
			return false
		}
	}
	return true
}

// elsewhere returns the first path below dict that ends in word.
func (w *Watch) elsewhere(dict *value.Dict, path []string, word string) string {
	for key, v := range dict.Inspect() {
		inner := append(slices.Clip(path), value.Str(key))
		if key == word && !w.isNew(inner, v) {
			return strings.Join(inner, ":")
		}
		if dict, ok := v.(*value.Dict); ok {
			if found := w.elsewhere(dict, inner, word); found != "" {
				return found
			}
		}
	}
	return ""
}
