// Package funcs is the registry of Salt's execution functions, such as pillar.get, pkg.version and service.restart.
//
// A function is a struct of arguments with one method, and a Definition that says what it does to a host. Pillar files,
// templates, guards, slots, module.run, the mine and the reference each take from a Registry what they may call.
//
// The functions that a master can run are here, in one file for each of Salt's modules. The others are in
// minion/modules, in files named func_*.go.
package funcs

import (
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
)

// Effect is the most that a function does to a host.
type Effect int

// The effects, from the worst, so that a definition which says nothing is allowed the least.
const (
	ChangesHost Effect = iota // only module.run may call it; it is a hostfunc.Changer
	RunsCommand               // a user's command, which may do anything; it is a hostfunc.Reader
	ReadsHost                 // or asks the network; it is a hostfunc.Reader
	Pure                      // it needs only its arguments, the tree, the grains and the pillar; it is an Evaluator
)

// Definition registers a function.
type Definition struct {
	Name    string   // such as pillar.get
	Aliases []string // further names of the same function
	Summary string   // one sentence
	Effect  Effect
	New     func() any // a pointer to the arguments, with their defaults set; see Defaults

	// See arguments.Rules for these four.
	Order       string
	Unsupported []string
	NoEffect    map[string]string
	LikeState   bool

	// InMine says that, under mine_functions, a master works the answer out and the node need not run it.
	// The function is a FromGrains.
	InMine bool

	// FalseSucceeds says that an answer of False does not fail module.run.
	FalseSucceeds bool

	// These are about pure functions.

	// IgnoresTree says that it uses neither the pillar nor the tree.
	IgnoresTree bool
	// IgnoresGrains says that the answer stays the same when the grains are reloaded.
	IgnoresGrains bool
	// Transforms says that it computes a text or a number from its arguments, which must then be no ciphertexts.
	Transforms bool
	// Decodes and Parses name an argument that it turns into a text or into data. Offline, where an encrypted value is
	// a stand-in that has no such form, the answer for one is another stand-in.
	Decodes, Parses string
	// Cost decides how much memory a master reserves for a call.
	Cost jinja.Cost
	// DependsOn returns the unknown input that decides a call in a partial render, or "" if the function can run.
	// By default any unknown part of an argument decides.
	DependsOn func(Partial, arguments.Given) string

	// These are about functions that read the host.

	// NeedsTree says that it also uses the pillar, the tree or the mine.
	NeedsTree bool
	// Needs, if set, returns the program that the node lacks for it, or "". As in Salt, a template finds the function
	// only once that is installed, and so can ask whether it is.
	Needs func(grains, pillar *value.Dict) string
	// ReadsOnlyFiles says that it reads only through the host's view. So it sees the files that a dry run would write,
	// and does not end with its context.
	ReadsOnlyFiles bool
	// Recorded says that its text tells how a host is set up, and goes into an inventory. That of any other function,
	// such as a file's content, may be a secret that nobody has marked.
	Recorded bool
	// Private says that a state which reports its answer shows that only to root.
	Private bool

	signature func() *arguments.Signature
}

// Defaults returns a Definition's New for arguments whose defaults are the fields of v.
func Defaults[T any](v T) func() any {
	return func() any { return new(v) }
}

// Validator is a function that checks its arguments together, once they are filled in.
type Validator interface {
	Validate() error
}

// Signature returns the arguments that a call may have. Like the other methods, it is for a definition from a Registry.
func (d *Definition) Signature() *arguments.Signature { return d.signature() }

// UsesTree reports whether a call of the function must be given the pillar, the tree and the mine.
func (d *Definition) UsesTree() bool {
	return d.NeedsTree || d.Effect == ChangesHost || (d.Effect == Pure && !d.IgnoresTree)
}

// Bind returns the function with the arguments of a call filled in.
func (d *Definition) Bind(positional []value.Value, keywords *value.Dict) (any, error) {
	given, err := d.Signature().Match(positional, keywords)
	if err != nil {
		return nil, err
	}
	return d.Fill(given)
}

// Fill is Bind for arguments that the signature has matched.
func (d *Definition) Fill(given arguments.Given) (any, error) {
	function := d.New()
	if err := given.Fill(function); err != nil {
		return nil, err
	}
	if validator, ok := function.(Validator); ok {
		return function, validator.Validate()
	}
	return function, nil
}

// Gives reports whether a call gives an argument, by its position or its name.
func (d *Definition) Gives(argument string, positional []value.Value, keywords *value.Dict) bool {
	given, _ := d.Signature().Match(positional, keywords) // the call itself reports a fault
	_, found := given.Lookup(argument)
	return found
}
