package lint

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
	"kmaster/minion/preview"
)

var (
	// jinjaPart matches a raw block, a comment or, as its group, a tag.
	jinjaPart = regexp.MustCompile(`(?s)\{%[-+]?\s*raw\s*[-+]?%\}.*?endraw|\{#.*?#\}|(\{\{.*?\}\}|\{%.*?%\})`)
	saltCall  = regexp.MustCompile(`\bsalt(?:\[\s*['"](\w+\.\w+)['"]\s*\]|\.(\w+\.\w+))\s*\(`)
	// pythonPlugin matches a file in one of the folders from which Salt loads Python.
	pythonPlugin = regexp.MustCompile(`^_[a-z]+/.*\.py$`)
)

// nodeHost has the functions of a real node, and the recorded answers.
type nodeHost struct {
	render.Host
	abilities preview.Abilities
}

func (l *linter) host(grains, pillar *value.Dict) render.Host {
	return nodeHost{l.Answers(grains, pillar), l.Abilities}
}

func (h nodeHost) Has(function string) (bool, error) {
	recorded, unknown := h.Host.Has(function)
	return h.abilities.Answers(function) && (recorded || unknown != nil), nil //nolint:nilerr // the node's list settles it
}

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

// checkCalls lists the calls of functions that we lack which no render has reached: a render ends at its first,
// and other grains or another pillar take other branches.
func (l *linter) checkCalls() {
	renderer := render.New(l.Tree.States, render.Node{Host: l.host(nil, nil)}, nil)
	for _, origin := range slices.Sorted(maps.Keys(l.templates)) {
		inTags(l.files.files[origin], saltCall, func(pos diag.Pos, function string) {
			if has, err := renderer.Has(function); !has && err == nil {
				f := unsupportedFunction.at(pos, "the function %s is not supported, though no profile gets as far as this call", function)
				f.Severity, f.unsupported = Note, function
				l.found.add(f, "")
			}
		})
	}
}

// checkGuards finds the guards that call a function which we lack.
func (r *run) checkGuards(staged preview.Node) {
	for _, s := range staged.States {
		for _, guard := range []string{"onlyif", "unless"} {
			for _, entry := range oneOrMany(s.Chunk.Args.Get(guard)) {
				call, _ := entry.(*value.Dict)
				function, named := call.Get("fun").(string)
				if has, err := r.renderer.Has(function); named && !has && err == nil {
					f := unsupportedFunction.at(s.Chunk.PosOf(guard), "the function %s is not supported", function)
					f.unsupported, f.Fix = function, "Write the guard as a command."
					r.report(r.about(s, f))
				}
			}
		}
	}
}

func oneOrMany(v value.Value) []value.Value {
	if items, ok := value.AsSequence(v); ok || v == nil {
		return items
	}
	return []value.Value{v}
}

func (l *linter) checkPythonModules() {
	files, err := l.Tree.States.Under("")
	for _, problem := range diag.From(err) { // such a tree cannot be uploaded either
		f := renderError.at(problem.Pos, "the states cannot be listed: %s", problem.Message)
		f.Fix = "Mend that file, or move it out of the states."
		l.found.add(f, "")
	}
	for _, file := range files {
		if pythonPlugin.MatchString(file.Path) {
			f := pythonModule.at(diag.Pos{File: file.Origin, Line: 1}, "this custom Python module is never run")
			f.unsupported = file.Path
			if strings.HasPrefix(file.Path, "_grains/") {
				f.Severity, f.Message = Error, "custom grains are never run, so apply refuses this tree"
				f.Fix = "Give each node its values with kminion's --grains FILE, and remove this file."
			}
			l.found.add(f, "")
		}
	}
}
