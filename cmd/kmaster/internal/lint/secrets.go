package lint

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/value"
)

var (
	number = regexp.MustCompile(`\b\d+\b`)
	// secretTag matches the tag where a value starts, on a line that is no comment.
	secretTag = regexp.MustCompile(`^(?:[^#]*[-:,\[{}])?\s*(?:&\S+\s+)?!secret(?:\s|$)`)
)

// checkSecrets reads the pillar files as written, so that it also sees the values that no profile gets.
func (l *linter) checkSecrets() {
	for _, origin := range slices.Sorted(maps.Keys(l.files.files)) {
		file := l.files.files[origin]
		if !file.inPillar {
			continue
		}
		for _, found := range secret.Find(origin, file.text()) {
			reported := slices.ContainsFunc(l.found.all, func(f Finding) bool { return f.Pos == found.Pos && f.Rule == invalidSecret.name })
			if _, err := secret.Parse(found.Text); err != nil && !reported && !strings.HasPrefix(l.files.line(found.Pos), "#") {
				l.found.add(invalidSecret.at(found.Pos, "%v", err), "")
			}
		}
		for i, line := range file.lines() {
			// A tag on what a template computes leaves nothing in git.
			if at := secretTag.FindStringIndex(line); at != nil && !secret.Holds(line) && !hasJinja(line[at[1]:]) {
				l.found.add(plainSecret.at(diag.Pos{File: origin, Line: i + 1}, "this secret is in clear in git and on every master"), "")
			}
		}
	}
}

// needsValue is the finding that a check failed on the stand-in for an encrypted value.
func needsValue(pos diag.Pos, what string) Finding {
	f := unchecked.at(pos, "%s, as it needs the real text of an encrypted value", what)
	f.Severity, f.Fix = Note, "Give a sample of the value with --set."
	return f
}

// concealNumbers masks, in the arguments of a call, the numbers that may be made from a secret.
func (r *run) concealNumbers(text string) string {
	if r.renderer.SecretReads() == 0 {
		return text
	}
	return number.ReplaceAllStringFunc(text, func(digits string) string { return value.Str(r.renderer.ScrubValue(digits)) })
}
