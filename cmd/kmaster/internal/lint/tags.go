package lint

import (
	"regexp"
	"strings"

	"kmaster/internal/base/diag"
)

// jinjaPart matches a raw block, a comment or, as its group, a tag.
var jinjaPart = regexp.MustCompile(`(?s)\{%[-+]?\s*raw\s*[-+]?%\}.*?endraw|\{#.*?#\}|(\{\{.*?\}\}|\{%.*?%\})`)

// inTags calls visit for each match of pattern within a Jinja tag, with its groups joined.
func inTags(file *usedFile, pattern *regexp.Regexp, visit func(pos diag.Pos, name string)) {
	text, pos, counted := file.text(), diag.Pos{File: file.Origin, Line: 1}, 0
	for _, part := range jinjaPart.FindAllStringSubmatchIndex(text, -1) {
		if part[2] < 0 {
			continue
		}
		tag := text[part[2]:part[3]]
		for _, at := range pattern.FindAllStringIndex(tag, -1) {
			pos.Line += strings.Count(text[counted:part[2]+at[0]], "\n")
			counted = part[2] + at[0]
			visit(pos, strings.Join(pattern.FindStringSubmatch(tag[at[0]:at[1]])[1:], ""))
		}
	}
}

func hasJinja(text string) bool { return strings.Contains(text, "{{") || strings.Contains(text, "{%") }
