package converge

import (
	"cmp"
	"slices"
	"strings"

	"kmaster/internal/diag"
	"kmaster/internal/report"
	"kmaster/internal/value"
)

// mask replaces the text of known secrets. The zero value replaces nothing.
type mask struct{ replacer *strings.Replacer }

func newMask(secrets []string) mask {
	// Output may hold one line of a key, indented, and not the whole of it. Very short lines would mask ordinary text.
	const shortestLine = 8
	texts := slices.Clone(secrets)
	for _, secret := range secrets {
		texts = append(texts, strings.TrimSpace(secret))
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= shortestLine {
				texts = append(texts, line)
			}
		}
	}
	// The longest goes first, so that a secret that begins with another is masked whole.
	slices.SortFunc(texts, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, text := range texts {
		if text != "" {
			pairs = append(pairs, text, value.Masked)
		}
	}
	if pairs == nil {
		return mask{}
	}
	return mask{strings.NewReplacer(pairs...)}
}

func (m mask) text(text string) string {
	if m.replacer == nil {
		return text
	}
	return m.replacer.Replace(text)
}

func (m mask) node(node *report.Node) {
	if m.replacer == nil {
		return
	}
	for _, problems := range []diag.List{node.Errors, node.Warnings} {
		for i := range problems {
			problems[i].Message = m.text(problems[i].Message)
		}
	}
	for i := range node.States {
		s := &node.States[i]
		s.ID, s.Name, s.Comment = m.text(s.ID), m.text(s.Name), m.text(s.Comment)
		s.Changes = m.change(s.Changes).(report.Changes)
	}
}

func (m mask) change(change any) any {
	switch change := change.(type) {
	case string:
		return m.text(change)
	case []string:
		return maskEach(m, change)
	case []any:
		return maskEach(m, change)
	case report.Changes:
		masked := make(report.Changes, len(change))
		for key, nested := range change {
			masked[m.text(key)] = m.change(nested)
		}
		return masked
	}
	return change
}

func maskEach[T any](m mask, changes []T) []any {
	masked := make([]any, len(changes))
	for i, change := range changes {
		masked[i] = m.change(change)
	}
	return masked
}
