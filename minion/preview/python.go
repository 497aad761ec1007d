package preview

import (
	"context"
	"fmt"
	"maps"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/python/pymodule"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// PythonIn returns the modules in one of a tree's Python folders. The cache may be nil.
func PythonIn(states tree.Files, folder string, cache *render.Cache) pymodule.Folder {
	type folderKey string
	modules, _ := render.Memo(cache, folderKey(folder), 0, func() (pymodule.Folder, error) { return pymodule.ReadFolder(states, folder), nil })
	return modules
}

// WithPython returns a host that also has the functions in a tree's _modules. It runs none: the result of a call that
// recorded does not answer is unknown.
func WithPython(recorded render.Host, states tree.Files, cache *render.Cache) render.Host {
	if modules := PythonIn(states, pymodule.Functions, cache); len(modules) > 0 {
		return pythonHost{recorded, modules}
	}
	return recorded
}

// NeedsPython reports whether a problem is only that a tree's Python is not run offline.
func NeedsPython(problem diag.Problem) bool {
	return problem.Class.Kind == diag.Unanswered && problem.Class.Subject != ""
}

type pythonHost struct {
	render.Host
	modules pymodule.Folder
}

func (h pythonHost) Has(function string) (bool, error) {
	has, err := h.Host.Has(function)
	if err != nil && h.modules.Has(function) {
		return true, nil
	}
	return has, err
}

func (h pythonHost) Call(ctx context.Context, call render.Call) (value.Value, error) {
	module, function := h.modules.Find(call.Function)
	if function.Signature != nil {
		var keywords []string
		for key := range call.Kwargs.All() {
			keywords = append(keywords, value.Str(key))
		}
		if err := function.Signature.Check(len(call.Args), keywords); err != nil {
			return nil, fmt.Errorf("%w; see %s", err, diag.Pos{File: module.Origin, Line: function.Line})
		}
	}
	answer, err := h.Host.Call(ctx, call)
	if module == nil || diag.ClassOf(err).Kind != diag.Unanswered {
		return answer, err
	}
	_, hint := diag.From(err)[0].Split()
	return nil, diag.Errorf(diag.Unanswered, call.Function, "its result is unknown, as only a node runs Python%s", hint)
}

// withPythonStates returns the catalog with the functions of the tree's _states that the states use, and their names.
func withPythonStates(states tree.Files, chunks []*sls.Chunk) (state.Catalog, map[string]bool) {
	modules, used := pymodule.ReadFolder(states, pymodule.States), map[string]bool{}
	if len(modules) == 0 {
		return catalog(), nil
	}
	all := maps.Clone(catalog())
	for _, chunk := range chunks {
		if name := chunk.FunctionName(); modules.Has(name) {
			used[name], all[name] = true, &state.Definition{Name: name, Traits: state.Traits{InPython: true}, New: func() state.Function { return &pythonState{} }}
		}
	}
	return all, used
}

// pythonState is a state function of the tree. Its outcome is unknown.
type pythonState struct {
	Name string `arg:"name"`
}

// TakeExtra implements arguments.ExtraTaker.
func (*pythonState) TakeExtra(*value.Dict) bool { return true }

func (*pythonState) Plan(context.Context, *state.Env) (state.Plan, error) {
	return state.Plan{Unsure: "only a node runs Python"}, nil
}

func (p *pythonState) React(ctx context.Context, env *state.Env) (state.Plan, error) {
	return p.Plan(ctx, env)
}
