// Package pymodule reads a tree's Python modules without running them: their names, their functions, and what they use.
// It follows the rules of Salt's loader as far as the text shows them, and where it cannot tell, it lets a function exist.
package pymodule

import (
	"slices"
	"strings"

	"kmaster/internal/salt/tree"
)

// The folders whose Python a node runs.
const (
	Functions = "_modules"
	States    = "_states"
	Grains    = "_grains"
	Utils     = "_utils"
)

// Folders lists them.
var Folders = []string{Functions, States, Grains, Utils}

// Runs reports whether the file at a path of the states is Python that a node may run.
func Runs(path string) bool {
	folder, _, _ := strings.Cut(path, "/")
	return strings.HasSuffix(path, ".py") && slices.Contains(Folders, folder)
}

// Folder is the modules in one of Folders.
type Folder []*Module

// ReadFolder reads each NAME.py and NAME/__init__.py of a folder. A file that cannot be read gives an Open module.
func ReadFolder(states tree.Files, folder string) Folder {
	files, _ := states.Under(folder) // a tree that cannot be listed is refused where it is opened, checked or uploaded
	var modules Folder
	for _, file := range files {
		name, isPython := strings.CutSuffix(strings.TrimPrefix(file.Path, folder+"/"), ".py")
		name, isPackage := strings.CutSuffix(name, "/__init__")
		if !isPython || strings.Contains(name, "/") || strings.HasPrefix(name, "_") {
			continue
		}
		source, err := file.Read()
		module := Parse(name, file.Origin, strings.TrimPrefix(string(source), "\ufeff"))
		module.Open = module.Open || err != nil || isPackage // a package takes its functions from its other files
		modules = append(modules, module)
	}
	return modules
}

// Find returns a function such as node.has_role and its module, which is nil if none can have it.
func (f Folder) Find(name string) (found *Module, function Function) {
	prefix, short, _ := strings.Cut(name, ".")
	for _, module := range f.Named(prefix) {
		own, defined := module.Functions[short]
		switch {
		case !defined && (!module.Open || strings.HasPrefix(short, "_")):
		case found != nil: // __virtual__ chooses between them
			function.Signature = nil
		default:
			found, function = module, own
		}
	}
	return found, function
}

// Has reports whether a module may have a function.
func (f Folder) Has(name string) bool {
	module, _ := f.Find(name)
	return module != nil
}

// Named returns the modules that may be loaded under a name.
func (f Folder) Named(name string) (named Folder) {
	for _, module := range f {
		if slices.Contains(module.Names, name) {
			named = append(named, module)
		}
	}
	return named
}

// FunctionNames returns the sorted full names of the functions that the modules spell out.
func (f Folder) FunctionNames() (names []string) {
	for _, module := range f {
		for _, prefix := range module.Names {
			for short := range module.Functions {
				names = append(names, prefix+"."+short)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
