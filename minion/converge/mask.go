package converge

import (
	"regexp"
	"strings"

	"kmaster/internal/diag"
	"kmaster/internal/report"
	"kmaster/internal/value"
)

// mask keeps the secrets of a pillar, and credentials in URLs, out of a report.
type mask struct{ value.Mask }

// The user's part goes too: many servers take a token in its place.
var urlCredentials = regexp.MustCompile(`(?i)\b(https?://)[^/\s"']*@`)

func (m mask) Text(text string) string {
	if text = m.Mask.Text(text); strings.Contains(text, "@") && strings.Contains(text, "://") {
		return urlCredentials.ReplaceAllString(text, "${1}"+value.Masked+"@")
	}
	return text
}

func (m mask) node(node *report.Node) {
	for _, problems := range []diag.List{node.Errors, node.Warnings} {
		for i := range problems {
			problems[i].File, problems[i].Message = m.Text(problems[i].File), m.Text(problems[i].Message)
		}
	}
	for i := range node.Orphans {
		o := &node.Orphans[i]
		o.Path, o.State, o.Kept = m.Text(o.Path), m.Text(o.State), m.Text(o.Kept)
	}
	for i := range node.States {
		s := &node.States[i]
		s.ID, s.Name, s.Comment = m.Text(s.ID), m.Text(s.Name), m.Text(s.Comment)
		if len(s.Changes) > 0 {
			s.Changes = m.change(s.Changes).(report.Changes)
		}
	}
}

func (m mask) change(change any) any {
	switch change := change.(type) {
	case string:
		return m.Text(change)
	case []string:
		return maskEach(m, change)
	case []any:
		return maskEach(m, change)
	case report.Changes:
		masked := make(report.Changes, len(change))
		for key, nested := range change {
			masked[m.Text(key)] = m.change(nested)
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
