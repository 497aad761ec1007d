package mine

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/value"
)

// errNeedsNode is the answer, offline, for a function that its node runs.
var errNeedsNode = errors.New("only the node can run that function")

// Stored is what a node has itself told the mine of one name.
type Stored struct {
	Result  func() (value.Value, error) // nil if there is no entry
	Call    string                      // the Digest of what gave it; "" for what was sent
	Allow   Allow
	Refused bool // the node has no such function that only reads
	Deleted bool // what mine_functions has under the name is not answered
}

func (s Stored) wasSent() bool { return s.Result != nil && s.Call == "" }

// IsReserved reports whether only a master may answer for a name.
func IsReserved(name string) bool {
	return name == nodefacts.MineFunction || name == nodefacts.RemovedFunction
}

// Definition is a call whose result a node publishes under a name.
type Definition struct {
	Name, Function string
	Args           jinja.Args
	Allow          Allow
}

// Define reads the arguments of mine.send.
func Define(name string, args []value.Value, keywords *value.Dict) Definition {
	query, allow := define(name, keywords.Copy())
	return Definition{name, query.Function, jinja.Args{Positional: args, Keywords: query.Args.Keywords}, allow}
}

// Digest tells one call from another.
func (d Definition) Digest() string { return digest(Query{Function: d.Function, Args: d.Args}.call()) }

func digest(call string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(call))) }

// FromGrains reports whether a master works the result out, if it is under mine_functions.
func (d Definition) FromGrains() bool { return functions().Has(d.Function) }

// Definitions returns the entries, sorted by name.
func (p Published) Definitions() (all []Definition) {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		all = append(all, p[name].Definition)
	}
	return all
}

// NeedsNode reports whether the node has any of the functions to run.
func (p Published) NeedsNode() bool {
	return slices.ContainsFunc(p.Definitions(), func(d Definition) bool { return !d.FromGrains() })
}

// Check refuses a target that is malformed, or that goes by what a reader says of itself.
// Without the tree's nodegroups, one that names any is left to be checked when it is read.
func (a Allow) Check() error {
	if a.Target == "" || a.TargetType == "nodegroup" || strings.Contains(a.Target, "N@") {
		return nil
	}
	expr, err := target.Matcher{Name: a.TargetType}.Parse(a.Target, nil)
	if err == nil {
		if err = nodefacts.CheckFixed(expr); err != nil {
			err = fmt.Errorf("it may use only a node's ID, role and provider, since a node can sway the rest: %w", err)
		}
	}
	if err != nil {
		return fmt.Errorf("allow_tgt: %w", err)
	}
	return nil
}

// withStored completes an entry of mine_functions whose function the node runs. The result of an earlier call stays
// until the node has refreshed, as in Salt, and keeps its own readers.
func (e entry) withStored(stored Stored) (_ entry, found bool) {
	current := stored.Call == digest(e.call)
	switch {
	case stored.Result == nil, stored.Refused && !current:
		return e, false
	case stored.Refused:
		e.err = fmt.Errorf("the mine does not have %.80q, as the node has no such function that only reads", e.Function)
	case !current:
		e.Allow = stored.Allow
	}
	e.stored = stored.Result
	return e, true
}
