package funcs

import (
	"maps"
	"slices"
	"sync"

	"kmaster/internal/salt/arguments"
)

// Registry is a set of functions by name. It never changes, and the zero Registry is empty.
type Registry struct{ byName map[string]*Definition }

// With returns a registry that has these functions too. Each takes the place of an earlier one of its name.
func (r Registry) With(definitions ...Definition) Registry {
	byName := make(map[string]*Definition, len(r.byName)+len(definitions))
	maps.Copy(byName, r.byName)
	for _, d := range definitions {
		create, rules := d.New, arguments.Rules{Order: d.Order, Unsupported: d.Unsupported, NoEffect: d.NoEffect, LikeState: d.LikeState}
		d.signature = sync.OnceValue(func() *arguments.Signature { return arguments.NewSignature(create(), rules) })
		byName[d.Name] = &d
		for _, alias := range d.Aliases {
			renamed := d
			renamed.Name = alias
			byName[alias] = &renamed
		}
	}
	return Registry{byName}
}

// Where returns the registry of the functions that pass a test.
func (r Registry) Where(wanted func(*Definition) bool) Registry {
	byName := maps.Clone(r.byName)
	maps.DeleteFunc(byName, func(_ string, d *Definition) bool { return !wanted(d) })
	return Registry{byName}
}

// InTemplates returns the functions that a node's templates, guards and slots may call.
func (r Registry) InTemplates() Registry {
	return r.Where(func(d *Definition) bool { return d.Effect != ChangesHost })
}

// Lookup returns a function's definition, or nil. That of an alias has the alias as its Name.
func (r Registry) Lookup(name string) *Definition { return r.byName[name] }

// Has reports whether there is a function of that name.
func (r Registry) Has(name string) bool { return r.byName[name] != nil }

// Names returns the sorted names of all functions, their aliases included.
func (r Registry) Names() []string { return slices.Sorted(maps.Keys(r.byName)) }

// PureFunctions returns the functions that need no host. They are all that top and pillar files may call.
func PureFunctions() Registry { return pureFunctions() }

var pureFunctions = sync.OnceValue(func() Registry {
	withoutTree := slices.Concat(
		fileFunctions(),
		grainsFunctions(),
		hashutilFunctions(),
		logFunctions(),
		networkFunctions(),
		pkgFunctions(),
		randomFunctions(),
		saltutilFunctions(),
		testFunctions(),
	)
	for i := range withoutTree {
		withoutTree[i].IgnoresTree = true
	}
	return Registry{}.With(slices.Concat(
		withoutTree,
		configFunctions(),
		cpFunctions(),
		defaultsFunctions(),
		matchFunctions(),
		pillarFunctions(),
		slsutilFunctions(),
	)...)
})
