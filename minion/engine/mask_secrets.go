package engine

import (
	"regexp"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
)

// Mask keeps the secrets of a pillar, and credentials in URLs, out of a report.
type Mask struct{ secrets value.Mask }

// MaskOf returns the mask for a node's pillar.
func MaskOf(pillar *value.Dict) Mask { return Mask{value.MaskOf(pillar)} }

// The user's part goes too: many servers take a token in its place.
var urlCredentials = regexp.MustCompile(`(?i)\b(https?://)[^/\s"']*@`)

// Text returns a masked text.
func (m Mask) Text(text string) string {
	text = m.secrets.Text(text)
	if strings.Contains(text, "@") && strings.Contains(text, "://") {
		return urlCredentials.ReplaceAllString(text, "${1}"+value.Masked+"@")
	}
	return text
}

// Report masks every text of a report.
func (m Mask) Report(node *report.Node) { node.MapTexts(m.Text) }
