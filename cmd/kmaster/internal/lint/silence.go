package lint

import (
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
)

var (
	directive   = regexp.MustCompile(`(?i)[#;]-?\s*kmaster-lint\s*:\s*ignore(-file)?\s+([\w-]*\w(?:\s*,\s*[\w-]*\w)*)`)
	commentLine = regexp.MustCompile(`^\s*(#|;|\{#)`)
)

// silence is a rule that a comment turns off for a line or, with line 0, for a file.
type silence struct {
	rule string
	pos  diag.Pos
}

// unsilenced returns the findings that no comment silences, and the number of the others.
func (l *linter) unsilenced() (kept []Finding, silenced int) {
	silences, read := map[silence]bool{}, map[string]bool{}
	kept = []Finding{}
	for _, f := range l.found.all {
		places := append([]diag.Pos{f.Pos, f.state}, f.Related...)
		for _, pos := range places {
			if !read[pos.File] {
				read[pos.File] = true
				kept = append(kept, readSilences(pos.File, l.files.text(pos.File), silences)...)
			}
		}
		if slices.ContainsFunc(places, func(pos diag.Pos) bool {
			return silences[silence{f.Rule, pos}] || silences[silence{f.Rule, diag.Pos{File: pos.File}}]
		}) {
			silenced++
		} else {
			kept = append(kept, f)
		}
	}
	return kept, silenced
}

// readSilences adds a file's comments to silences, and returns a finding for each name that is no rule's.
// A comment counts for its own line and, if it stands alone, down to the next that is not a comment.
func readSilences(origin, text string, silences map[silence]bool) (unknown []Finding) {
	names := make([]string, len(rules))
	for i, r := range rules {
		names[i] = r.name
	}
	var active []string
	for i, line := range strings.Split(text, "\n") {
		pos := diag.Pos{File: origin, Line: i + 1}
		for _, match := range directive.FindAllStringSubmatch(line, -1) {
			for name := range strings.SplitSeq(strings.ToLower(match[2]), ",") {
				switch name = strings.TrimSpace(name); {
				case !slices.Contains(names, name):
					unknown = append(unknown, classify(diag.At(pos, "there is no rule %q%s", name, suggest.DidYouMean(name, names)), unknownRule))
				case match[1] != "":
					silences[silence{name, diag.Pos{File: origin}}] = true
				case !slices.Contains(active, name):
					active = append(active, name)
				}
			}
		}
		for _, name := range active {
			silences[silence{name, pos}] = true
		}
		if !commentLine.MatchString(line) {
			active = nil
		}
	}
	return unknown
}
