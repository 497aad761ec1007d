package lint

import (
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/python/fnmatch"
)

var (
	// declared matches an ID or a name.
	declared   = regexp.MustCompile(`(?m)^(?:([^\s#-].*?):(?:[ \t]+[\w.]+)?|[ \t]*- name:[ \t]+(.*?))[ \t\r]*(?:#.*)?$`)
	expression = regexp.MustCompile(`\{\{.*?\}\}`)
)

// lostStates are the IDs, names and SLS names that a run may lack only because a file is broken.
type uncompiledStates struct {
	exact    map[string]bool
	patterns []string
}

// findUncompiled finds them in the source of the SLS files that were not compiled. What a template prints is taken
// to be anything, but only within a formula that has a broken file.
func (r *run) findUncompiled() uncompiledStates {
	uncompiled := uncompiledStates{exact: map[string]bool{}}
	if len(r.compiled.Broken) == 0 {
		return uncompiled
	}
	read, brokenFormulas := map[string]bool{}, map[string]bool{}
	for _, name := range r.compiled.Read {
		read[name] = true
	}
	for _, name := range r.compiled.Broken {
		uncompiled.exact[name], brokenFormulas[formulaOf(name)] = true, true
	}
	names, _ := r.renderer.MatchSLS("*") // a tree that cannot be listed ends the check elsewhere
	for _, name := range names {
		file, err := r.renderer.FindSLS(name)
		if err != nil || read[name] {
			continue
		}
		uncompiled.exact[name] = true
		for _, match := range declared.FindAllStringSubmatch(r.files.text(file.Origin), -1) {
			text := strings.Trim(match[1]+match[2], `'"`)
			if pattern := expression.ReplaceAllString(text, "*"); pattern == text {
				uncompiled.exact[text] = true
			} else if brokenFormulas[formulaOf(name)] {
				uncompiled.patterns = append(uncompiled.patterns, pattern)
			}
		}
	}
	return uncompiled
}

// explains reports whether a problem is a reference to uncompiled states only.
func (l uncompiledStates) explains(problem diag.Problem) bool {
	if problem.Class.Kind != diag.MissingRequisite || len(l.exact) == 0 {
		return false
	}
	return !slices.ContainsFunc(strings.Split(problem.Class.Subject, "\n"), func(target string) bool {
		return !l.exact[target] && !fnmatch.IsPattern(target) &&
			!slices.ContainsFunc(l.patterns, func(pattern string) bool { return fnmatch.Match(pattern, target) })
	})
}
