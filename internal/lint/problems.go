package lint

import (
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/diag"
	"kmaster/internal/staging"
	"kmaster/internal/top"
)

// wordings sorts the messages of the compiler and the engine into rules. The first match wins, and its group
// names what is missing. The tests provoke each through the real code.
var wordings = []struct {
	rule    rule
	pattern *regexp.Regexp
}{
	{unchecked, regexp.MustCompile(`only a node can answer this`)},
	{invalidSecret, regexp.MustCompile(`^the pillar key .* encrypted value|an encrypted value is decrypted only|key cannot be an encrypted|would work on the ciphertext`)},
	{missingSLS, regexp.MustCompile(`there is no SLS "(.*?)"`)},
	{unsupportedState, regexp.MustCompile(`^the state function (\S+) is not supported`)},
	{unsupportedFunction, regexp.MustCompile(`the function (\S+) is not (?:supported|available)`)},
	{unsupportedFunction, regexp.MustCompile(`no (?:filter|test) named '(.*?)'`)},
	{unsupportedRenderer, regexp.MustCompile(`the (?:renderer|template engine) "?(.*?)"? is not supported`)},
	{unsupportedArgument, regexp.MustCompile(`^(\w+): (?:Salt has this argument|.* is not supported|.* cannot run as another user)`)},
	{unknownArgument, regexp.MustCompile(`^\S+ has no argument `)},
	{cycle, regexp.MustCompile(`^recursive requisite: `)},
	{conflictingID, regexp.MustCompile(`^conflicting ID`)},
	{missingSource, regexp.MustCompile(`^source: (?:salt://.* is not in the tree|the tree has no folder)`)},
	{missingRequisite, regexp.MustCompile(`^\w+: no state matches \w+: (.*)`)},
	{missingRequisite, regexp.MustCompile(`^\w+ (?:finds no ".*?" state with the ID or name|is ignored for) "(.*?)"`)},
	{renderError, regexp.MustCompile(`^invalid (?:YAML|JSON)`)},
}

var suggestion = regexp.MustCompile(`; did you mean (.*\?)$`)

// recognise returns the rule of a message, and the name in it.
func recognise(message string, otherwise rule) (rule, string) {
	for _, wording := range wordings {
		if match := wording.pattern.FindStringSubmatch(message); match != nil {
			return wording.rule, strings.Join(match[1:], "")
		}
	}
	return otherwise, ""
}

// classify turns a problem into a finding.
func classify(problem diag.Problem, otherwise rule) Finding {
	kind, name := recognise(problem.Message, otherwise)
	f := kind.at(problem.Pos, "%s", strings.ReplaceAll(problem.Message, "\n", "; "))
	if strings.HasPrefix(kind.name, "unsupported-") {
		f.lacks = name
	}
	if match := suggestion.FindStringSubmatch(f.Message); match != nil {
		f.Message, f.Fix = strings.TrimSuffix(f.Message, match[0]), "Did you mean "+match[1]
	}
	if question, answer, found := strings.Cut(f.Message, "; add to "); found && kind == unchecked {
		f.Message, f.Fix = "this file could not be checked from here on: "+question, "Add to "+answer
	}
	return f
}

// checkProblems reports what the compiler and the engine found, less what only follows from a broken file.
func (r *run) checkProblems(names []top.Name, staged staging.Node) {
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
	_, missing := recognise(problem.Message, missingSLS)
	if at := slices.IndexFunc(names, func(name top.Name) bool { return name.SLS == missing }); at >= 0 && problem.File == "" {
		problem.Pos = names[at].Pos
	}
	return problem
}

func (r *run) fault(s staging.State, problem diag.Problem) Finding {
	otherwise := renderError
	if argument, _, _ := strings.Cut(problem.Message, ": "); problem.Pos == s.Chunk.PosOf(argument) || problem.Pos == s.Chunk.Pos {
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
