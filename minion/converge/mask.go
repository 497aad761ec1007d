package converge

import (
	"regexp"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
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

func (m mask) node(node *report.Node) { node.MapTexts(m.Text) }
