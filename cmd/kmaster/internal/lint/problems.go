package lint

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/value"
	"kmaster/minion/preview"
)

// ruleOfKind sorts the problems of the compiler and the engine into rules.
var ruleOfKind = map[diag.Kind]rule{
	diag.Unparsable:          renderError,
	diag.BadArgument:         invalidState,
	diag.Unanswered:          unchecked,
	diag.BadSecret:           invalidSecret,
	diag.ConflictingID:       conflictingID,
	diag.Cycle:               cycle,
	diag.UnknownArgument:     unknownArgument,
	diag.MissingSource:       missingSource,
	diag.MissingSLS:          missingSLS,
	diag.MissingRequisite:    missingRequisite,
	diag.UnsupportedState:    unsupportedState,
	diag.UnsupportedArgument: unsupportedArgument,
	diag.UnsupportedFunction: unsupportedFunction,
	diag.UnsupportedRenderer: unsupportedRenderer,
}

var (
	suggestion = regexp.MustCompile(`; did you mean (.*\?)$`)
	// otherEnvironment matches the refusal of one in a top file, an include, a call or a source.
	otherEnvironment = regexp.MustCompile(`(?:the environment "?([^\s"]+)|"([^\s"]+)" is not supported here).*; there is only base$`)
)

// classify turns a problem into a finding. Where its message ends in advice, that becomes the fix.
func classify(problem diag.Problem, otherwise rule) Finding {
	kind := cmp.Or(ruleOfKind[problem.Class.Kind], otherwise)
	f := kind.at(problem.Pos, "%s", strings.ReplaceAll(problem.Message, "\n", "; "))
	if strings.HasPrefix(kind.name, "unsupported-") {
		// What the message has masked must not come out in the summary.
		if f.lacks = problem.Class.Subject; !strings.Contains(problem.Message, f.lacks) {
			f.lacks = value.Masked
		}
	}
	if match := otherEnvironment.FindStringSubmatch(f.Message); match != nil && f.lacks == "" {
		f = unsupportedArgument.at(f.Pos, "%s", f.Message)
		f.lacks, f.Fix = "the environment "+match[1]+match[2], "Move its files into base, or into a tree of their own."
	}
	if match := suggestion.FindStringSubmatch(f.Message); match != nil {
		f.Message, f.Fix = strings.TrimSuffix(f.Message, match[0]), "Did you mean "+match[1]
	}
	if problem, advice, found := strings.Cut(f.Message, "; add one "); found {
		f.Message, f.Fix = problem, "Add one "+advice+"."
	}
	if question, answer, found := strings.Cut(f.Message, "; add to "); found && kind == unchecked {
		f.Message, f.Fix = "this file could not be checked from here on: "+question, "Add to "+answer
	}
	return f
}

// checkProblems reports what the compiler and the engine found, less what only follows from a broken file.
func (r *run) checkProblems(names []top.Name, staged preview.Node) {
	lost, states := r.lostStates(), stateAt(r.compiled.Chunks)
	refused := map[diag.Pos]bool{}
	for i, problem := range r.compiled.Problems {
		refused[problem.Pos] = true
		otherwise := invalidState
		if i < r.compiled.Unreadable {
			otherwise = renderError
		}
		if !lost.explains(problem) {
			f := classify(placeInTop(problem, names), otherwise)
			f.state = states[f.Pos]
			r.report(f)
		}
	}
	for _, problem := range staged.Warnings {
		if !lost.explains(problem) {
			f := classify(problem, ignored)
			f.Severity, f.state = Warning, states[f.Pos]
			r.report(f)
		}
	}
	for _, s := range staged.States {
		if s.NeedsValue {
			r.report(needsValue(s.Chunk.Pos, "this state was not checked"))
		}
		for _, problem := range s.Faults {
			if !refused[problem.Pos] && !lost.explains(problem) {
				r.report(r.fault(s, problem))
			}
		}
	}
}

// placeInTop gives a missing SLS that no file includes the line of the top file that names it.
func placeInTop(problem diag.Problem, names []top.Name) diag.Problem {
	if problem.Class.Kind != diag.MissingSLS || problem.File != "" {
		return problem
	}
	if at := slices.IndexFunc(names, func(name top.Name) bool { return name.SLS == problem.Class.Subject }); at >= 0 {
		problem.Pos = names[at].Pos
	}
	return problem
}

func (r *run) fault(s preview.State, problem diag.Problem) Finding {
	otherwise := renderError
	if problem.Pos == s.Chunk.Pos {
		otherwise = invalidState
	}
	if s.Sensitive || s.Chunk.Sensitive {
		problem.Message = r.renderer.Redact(problem.Message)
	}
	f := classify(problem, otherwise)
	if f.Rule == unsupportedArgument.name {
		f.lacks += " of " + s.Chunk.FunctionName()
	}
	return r.about(s, f)
}
