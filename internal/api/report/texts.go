package report

import (
	"kmaster/internal/base/diag"
)

// MapTexts replaces each text of the result that a tree or a program may have chosen, as a mask must.
func (n *Node) MapTexts(change func(string) string) {
	for _, problems := range []diag.List{n.Errors, n.Warnings} {
		for i := range problems {
			problems[i] = problems[i].Masked(change)
			problems[i].File = change(problems[i].File)
		}
	}
	for i := range n.Orphans {
		o := &n.Orphans[i]
		o.Path, o.State, o.Kept = change(o.Path), change(o.State), change(o.Kept)
	}
	for i := range n.States {
		s := &n.States[i]
		s.ID, s.Name, s.Comment = change(s.ID), change(s.Name), change(s.Comment)
		if len(s.Changes) > 0 {
			s.Changes = mapTexts(s.Changes, change).(Changes)
		}
	}
}

func mapTexts(v any, change func(string) string) any {
	switch v := v.(type) {
	case string:
		return change(v)
	case []string:
		return mapEach(v, change)
	case []any:
		return mapEach(v, change)
	case Changes:
		mapped := make(Changes, len(v))
		for key, nested := range v {
			mapped[change(key)] = mapTexts(nested, change)
		}
		return mapped
	}
	return v
}

func mapEach[T any](items []T, change func(string) string) []any {
	mapped := make([]any, len(items))
	for i, item := range items {
		mapped[i] = mapTexts(item, change)
	}
	return mapped
}
