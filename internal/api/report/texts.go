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
	n.Return = mapReturn(n.Return, change)
	for i := range n.Orphans {
		o := &n.Orphans[i]
		o.Path, o.State, o.Kept = change(o.Path), change(o.State), change(o.Kept)
	}
	for i := range n.States {
		s := &n.States[i]
		s.ID, s.Name, s.Comment = change(s.ID), change(s.Name), change(s.Comment)
		s.Changes = Mapping{Text: change}.Changes(s.Changes)
	}
}

// Mapping replaces the parts of a state's changes, at any depth. A nil function leaves its parts as they are.
type Mapping struct {
	Text func(string) string // for each key and each text
	Diff func(any) any       // in place of Text, for what is under the key diff
}

// Changes returns a mapped copy.
func (m Mapping) Changes(changes Changes) Changes {
	if len(changes) == 0 {
		return changes
	}
	mapped := make(Changes, len(changes))
	for key, change := range changes {
		if _, nested := change.(Changes); key == "diff" && !nested && m.Diff != nil {
			mapped[key] = m.Diff(change)
		} else {
			mapped[m.text(key)] = m.value(change)
		}
	}
	return mapped
}

func (m Mapping) text(text string) string {
	if m.Text == nil {
		return text
	}
	return m.Text(text)
}

func (m Mapping) value(v any) any {
	switch v := v.(type) {
	case string:
		return m.text(v)
	case []string:
		return mapEach(m, v)
	case []any:
		return mapEach(m, v)
	case Changes:
		return m.Changes(v)
	}
	return v
}

func mapEach[T any](m Mapping, items []T) []any {
	mapped := make([]any, len(items))
	for i, item := range items {
		mapped[i] = m.value(item)
	}
	return mapped
}
