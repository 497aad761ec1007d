package lint

import (
	"maps"
	"regexp"
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/python/pymodule"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/minion/preview"
)

var saltCall = regexp.MustCompile(`\bsalt(?:\[\s*['"](\w+\.\w+)['"]\s*\]|\.(\w+\.\w+))\s*\(`)

// nodeHost has the functions of a real node, and the recorded answers.
type nodeHost struct {
	render.Host
	python pymodule.Folder
}

func (l *linter) host(grains, pillar *value.Dict) render.Host {
	return nodeHost{l.Answers(grains, pillar), l.python(pymodule.Functions)}
}

func (h nodeHost) Has(function string) (bool, error) {
	recorded, unknown := h.Host.Has(function)
	return (preview.Answers(function) || h.python.Has(function)) && (recorded || unknown != nil), nil //nolint:nilerr // the registry decides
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
func (r *run) checkGuards(previewed preview.Node) {
	for _, s := range previewed.States {
		for _, call := range engine.GuardCalls(s.Chunk) {
			if has, err := r.renderer.Has(call.Function); !has && err == nil {
				f := unsupportedFunction.at(call.Pos, "the function %s is not supported", call.Function)
				f.unsupported, f.Fix = call.Function, "Write the guard as a command."
				r.report(r.atState(s, f))
			}
		}
	}
}
