package state

import (
	"iter"
	"path"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
)

// Instance is a compiled state with its function. Code outside a module asks it what the state does.
// It answers for a state with faulty arguments too, and for one whose function the catalog lacks.
type Instance struct {
	Chunk      *sls.Chunk
	Definition *Definition // nil if there is no such function
	*Traits                // never nil

	decoded Function // by the last Decode
}

// Decode returns a new Function with the state's arguments, and the arguments that it has no field for.
// The traits that depend on arguments are then those of that Function. The state must have a Definition.
func (i *Instance) Decode() (Function, *value.Dict, error) {
	args := i.Chunk.Args.Copy()
	args.Set("name", i.Chunk.Name)
	i.decoded = i.Definition.New()
	rest, err := arguments.Decode(i.decoded, args)
	return i.decoded, rest, err
}

// decodedAs returns the state's Function if that has the methods of T. A state that has not had its turn is decoded
// only then.
func decodedAs[T any](i *Instance) (function T, ok bool) {
	if i.decoded == nil && i.Definition != nil {
		if _, ok := i.Definition.New().(T); !ok {
			return function, false
		}
		decoded, rest, _ := i.Decode() // a bad argument fails the state in its turn
		if taker, takes := decoded.(arguments.ExtraTaker); takes {
			taker.TakeExtra(rest.Copy())
		}
	}
	function, ok = i.decoded.(T)
	return function, ok
}

// Kind is Traits.Kind, or what a Classified function says.
func (i *Instance) Kind() Kind {
	if function, ok := decodedAs[Classified](i); ok {
		return function.Kind()
	}
	return i.Traits.Kind
}

// RunsCommand is Traits.RunsCommand, or what a CommandRunner says.
func (i *Instance) RunsCommand() bool {
	if function, ok := decodedAs[CommandRunner](i); ok {
		return function.RunsCommand()
	}
	return i.Traits.RunsCommand
}

// QuotesOutput reports whether the comment may have a command's output even if the state succeeds.
func (i *Instance) QuotesOutput() bool {
	function, ok := decodedAs[OutputQuoter](i)
	return ok && function.QuotesOutput()
}

// Merges reports whether a state that writes whole files keeps what a node has in them, and so is an edit there.
func (i *Instance) Merges() bool {
	function, ok := decodedAs[Merger](i)
	return ok && function.Merges()
}

// KeepsText reports whether a state that writes whole files leaves the text of those that exist alone.
func (i *Instance) KeepsText() bool {
	function, ok := decodedAs[TextKeeper](i)
	return ok && function.KeepsText()
}

// NamesPath reports whether the state's name is a path that it manages.
func (i *Instance) NamesPath() bool { return i.Subject.MayBePath() && path.IsAbs(i.Chunk.Name) }

// Arguments yields, in the order of the SLS file, the arguments that have any of the roles and are not null.
// The state's name is not among them.
func (i *Instance) Arguments(roles Role) iter.Seq2[string, value.Value] {
	return func(yield func(string, value.Value) bool) {
		for key, v := range i.Chunk.Args.All() {
			if name := value.Str(key); v != nil && i.RoleOf(name).Is(roles) && !yield(name, v) {
				return
			}
		}
	}
}

// Argument returns the first of Arguments, or "" and nil.
func (i *Instance) Argument(roles Role) (name string, v value.Value) {
	for name, v := range i.Arguments(roles) {
		return name, v
	}
	return "", nil
}

// Value returns the value of Argument.
func (i *Instance) Value(roles Role) value.Value {
	_, v := i.Argument(roles)
	return v
}

// Has reports whether there is such an Argument.
func (i *Instance) Has(roles Role) bool { return i.Value(roles) != nil }

// Texts returns the plain strings in Arguments, at any depth.
func (i *Instance) Texts(roles Role) (texts []string) {
	for _, v := range i.Arguments(roles) {
		texts = append(texts, value.Texts(v)...)
	}
	return texts
}

// LocalSources returns the paths on the node that the state takes content from.
func (i *Instance) LocalSources() (paths []string) {
	for _, v := range i.Arguments(SourceRoles) {
		if url, isText := v.(string); isText { // the usual case, which must not allocate
			paths = appendLocal(paths, url)
			continue
		}
		for _, url := range value.Texts(v) {
			paths = appendLocal(paths, url)
		}
	}
	return paths
}

func appendLocal(paths []string, url string) []string {
	if name := strings.TrimPrefix(strings.TrimSpace(url), "file://"); path.IsAbs(name) {
		return append(paths, name)
	}
	return paths
}
