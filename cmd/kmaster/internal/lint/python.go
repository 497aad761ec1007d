package lint

import (
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/python/pymodule"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/minion/modules"
	"kmaster/minion/preview"
)

// pythonPlugin matches a file in a folder such as those from which Salt loads Python.
var pythonPlugin = regexp.MustCompile(`^(_[a-z]+)/.*\.py$`)

const (
	inPlaceOfPillarCode = "Write the data as pillar files before the upload, or compute it on the node, in a state's template or in _modules."
	tryOnANode          = "Try it with a dry run on a node. To check the templates that call it, give its answers with --calls."
)

// inPlaceOf says what to do about the folders whose Python never runs.
var inPlaceOf = map[string]string{
	"_pillar":    inPlaceOfPillarCode,
	"_tops":      "Select the states in the top file.",
	"_runners":   "Write a workflow, or a script that calls kmaster.",
	"_renderers": "Write its files in Jinja and YAML, or as #!py.",
	"_beacons":   "Send the event with `kminion call event.send`, from a timer or a service.",
	"_returners": "Read the results from `kmaster events` and `kmaster jobs`.",
}

func (l *linter) python(folder string) pymodule.Folder {
	return preview.PythonIn(l.Tree.States, folder, l.cache)
}

func (l *linter) hasState(function string) bool {
	return preview.HasState(function) || l.python(pymodule.States).Has(function)
}

// checkPython names the Python that never runs, and says of the rest what it defines and what it lacks.
func (l *linter) checkPython() {
	files, err := l.Tree.States.Under("")
	for _, problem := range diag.From(err) { // such a tree cannot be uploaded either
		f := renderError.at(problem.Pos, "the states cannot be listed: %s", problem.Message)
		f.Fix = "Mend that file, or move it out of the states."
		l.found.add(f, "")
	}
	for _, file := range files {
		match := pythonPlugin.FindStringSubmatch(file.Path)
		if match == nil || pymodule.Runs(file.Path) || match[1] == "_tests" || match[1] == "_test" {
			continue
		}
		f := pythonModule.at(diag.Pos{File: file.Origin, Line: 1}, "this Python is never run: a node runs only that in %s, and a master none",
			strings.Join(pymodule.Folders, ", "))
		f.unsupported = file.Path
		if fix := inPlaceOf[match[1]]; fix != "" {
			f.Fix = fix
		}
		l.found.add(f, "")
	}
	for _, folder := range pymodule.Folders {
		for _, module := range l.python(folder) {
			l.found.add(describeModule(folder, module), "")
			l.checkCallbacks(module)
		}
	}
}

func describeModule(folder string, module *pymodule.Module) Finding {
	names := pymodule.Folder{module}.FunctionNames()
	if module.Open {
		names = append(names, "whatever it makes as it runs")
	}
	f := unchecked.at(diag.Pos{File: module.Origin, Line: 1}, "this Python was read and not run")
	f.Severity, f.Fix = Note, tryOnANode
	switch {
	case folder == pymodule.Grains:
		f.Message, f.Fix = f.Message+", so the profiles lack its grains", "Give sample values under `grains:` in the matrix."
	case len(names) > 0:
		f.Message += "; it defines " + strings.Join(names, ", ")
	}
	return f
}

// checkCallbacks lists the functions that a module calls and we lack. Nothing tells whether it gets as far as them.
func (l *linter) checkCallbacks(module *pymodule.Module) {
	note := func(kind rule, what string, use pymodule.Use) {
		f := kind.at(diag.Pos{File: module.Origin, Line: use.Line}, "the %s %s is not supported, should this line run", what, use.Name)
		f.Severity, f.unsupported = Note, use.Name
		l.found.add(f, "")
	}
	for _, use := range module.Calls {
		if !modules.Functions().Has(use.Name) && !l.python(pymodule.Functions).Has(use.Name) {
			note(unsupportedFunction, "function", use)
		}
	}
	for _, use := range module.States {
		if !l.hasState(use.Name) {
			note(unsupportedState, "state function", use)
		}
	}
}

// checkPythonStates compares the arguments of the tree's own states with their functions' parameters.
func (r *run) checkPythonStates(previewed preview.Node) {
	for _, s := range previewed.States {
		module, function := r.python(pymodule.States).Find(s.Chunk.FunctionName())
		if function.Signature == nil {
			continue
		}
		report := func(pos diag.Pos, fault, argument string) {
			f := invalidState.at(pos, "%s %s %s", s.Chunk.FunctionName(), fault, argument)
			f.Related = []diag.Pos{{File: module.Origin, Line: function.Line}}
			f.Fix = "Correct the state, or its function at " + f.Related[0].String() + "."
			r.report(r.atState(s, f))
		}
		for key := range s.Chunk.AsWritten().Args.All() {
			if name := value.Str(key); !function.Signature.Takes(name) && !everyStateTakes(name) {
				report(s.Chunk.PosOf(name), "has no argument", name)
			}
		}
		for _, parameter := range function.Signature.Parameters {
			if parameter.Required && parameter.Name != "name" && !s.Chunk.Args.Has(parameter.Name) {
				report(s.Chunk.Pos, "needs the argument", parameter.Name)
			}
		}
	}
}

func everyStateTakes(name string) bool {
	common := engine.CommonArguments()
	refused := slices.ContainsFunc(common.Unsupported, func(entry string) bool { return strings.HasPrefix(entry+"=", name+"=") })
	return refused || arguments.Takes(common.Arguments, name) || slices.Contains(common.Keywords, name) ||
		common.NoEffect[name] != ""
}

// allowForPython turns an error that the tree's _grains may prevent into a warning.
func (r *run) allowForPython(f Finding) Finding {
	if f.missingKey == "" || !strings.Contains(r.files.line(f.Pos), "grains") || r.renderer.Node().Grains.Has(f.missingKey) {
		return f
	}
	for _, module := range r.python(pymodule.Grains) {
		if module.Words[f.missingKey] {
			unknown := unchecked.at(f.Pos, "this file could not be checked from here on: the grain %s may come from %s", f.missingKey, module.Origin)
			unknown.Fix, unknown.state = "Give it a sample value under `grains:` in the matrix.", f.state
			return unknown
		}
	}
	return f
}
