package lint

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/value"
	"kmaster/minion/preview"
	"kmaster/minion/state"
)

// ruleOfKind sorts the problems of the compiler and the engine into rules.
var ruleOfKind = map[diag.Kind]rule{
	diag.Unparsable:             renderError,
	diag.BadArgument:            invalidState,
	diag.Unanswered:             unchecked,
	diag.BadSecret:              invalidSecret,
	diag.ConflictingID:          conflictingID,
	diag.Cycle:                  cycle,
	diag.UnknownArgument:        unknownArgument,
	diag.MissingSource:          missingSource,
	diag.MissingSLS:             missingSLS,
	diag.MissingRequisite:       missingRequisite,
	diag.UnsupportedState:       unsupportedState,
	diag.UnsupportedArgument:    unsupportedArgument,
	diag.UnsupportedEnvironment: unsupportedArgument,
	diag.UnsupportedFunction:    unsupportedFunction,
	diag.UnsupportedRenderer:    unsupportedRenderer,
}

// classify turns a problem into a finding. Its hint, if it has one, becomes the fix.
func classify(problem diag.Problem, otherwise rule) Finding {
	cause, hint := problem.Split()
	f := cmp.Or(ruleOfKind[problem.Class.Kind], otherwise).at(problem.Pos, "%s", strings.ReplaceAll(cause, "\n", "; "))
	if hint != "" {
		f.Fix = sentence(hint)
	}
	switch problem.Class.Kind {
	case diag.UnsupportedState, diag.UnsupportedArgument, diag.UnsupportedFunction, diag.UnsupportedRenderer:
		f.unsupported = shownSubject(problem)
	case diag.UnsupportedEnvironment:
		f.unsupported, f.Fix = "the environment "+shownSubject(problem), "Move its files into base, or into a tree of their own."
	case diag.Unanswered:
		f.quotesCall = hint == ""
		if hint == "" && preview.NeedsPython(problem) {
			f.Fix = "Try it with a dry run on a node."
		} else if hint != "" {
			f.Message = "this file could not be checked from here on: " + f.Message
		}
	case diag.Undefined:
		f.missingKey = strings.TrimPrefix(problem.Class.Subject, "dict ")
	default:
	}
	return f
}

// shownSubject returns what a problem is about, unless its message has that masked.
func shownSubject(problem diag.Problem) string {
	if !strings.Contains(problem.Message, problem.Class.Subject) {
		return value.Masked
	}
	return problem.Class.Subject
}

// sentence starts a hint with a capital. It ends one in a full stop, unless that has a question mark or code there.
func sentence(hint diag.Hint) string {
	text := strings.ToUpper(string(hint[:1])) + string(hint[1:])
	if last, _ := utf8.DecodeLastRuneInString(text); unicode.IsLetter(last) {
		text += "."
	}
	return text
}

// checkProblems reports what the compiler and the engine found, less what only follows from a broken file.
func (r *run) checkProblems(names []top.Name, previewed preview.Node) {
	uncompiled, states := r.findUncompiled(), stateAt(r.compiled.Chunks)
	refused := map[diag.Pos]bool{}
	for i, problem := range r.compiled.Problems {
		refused[problem.Pos] = true
		otherwise := invalidState
		if i < r.compiled.Unreadable {
			otherwise = renderError
		}
		if !uncompiled.explains(problem) {
			f := classify(placeInTop(problem, names), otherwise)
			f.state = states[f.Pos]
			r.report(f)
		}
	}
	for _, problem := range previewed.Warnings {
		if !uncompiled.explains(problem) {
			f := classify(problem, ignored)
			f.Severity, f.state = Warning, states[f.Pos]
			r.report(f)
		}
	}
	for _, s := range previewed.States {
		if s.NeedsValue {
			r.report(needsValue(s.Chunk.Pos, "this state was not checked"))
		}
		for _, problem := range s.Faults {
			if !refused[problem.Pos] && !uncompiled.explains(problem) {
				r.report(r.findingOf(s, problem))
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

func (r *run) findingOf(s preview.State, problem diag.Problem) Finding {
	otherwise := renderError
	if problem.Pos == s.Chunk.Pos {
		otherwise = invalidState
	}
	if s.Sensitive || s.Chunk.Sensitive {
		problem = problem.Masked(r.renderer.ScrubMessage)
	}
	f := classify(problem, otherwise)
	f.readsNodeData = problem.Class.Kind == diag.BadArgument && s.RoleOf(problem.Class.Subject).Is(state.PillarKeys|state.GrainsKeys)
	if f.Rule == unsupportedArgument.name {
		f.unsupported += " of " + s.Chunk.FunctionName()
	}
	return r.atState(s, f)
}
