package mine

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
)

// maxDeclared bounds what a master keeps for each node.
const maxDeclared = 64 << 10

// Published is what a node's pillar puts into the mine, by name. It must not be changed.
type Published map[string]entry

type entry struct {
	Definition
	call   string                      // the function and its arguments, for comparing
	result funcs.FromGrains            // nil if the node runs the function
	stored func() (value.Value, error) // what that has given, once a search has found it
	err    error                       // why there is no result
}

// PublishedBy reads a pillar's mine_functions.
func PublishedBy(pillar *value.Dict) (Published, error) {
	section := pillar.Get("mine_functions")
	declared, ok := section.(*value.Dict)
	switch {
	case !ok && value.Truth(section):
		return nil, errors.New("mine_functions must be a mapping, such as `network.ip_addrs: []`")
	case len(value.SecretTexts(declared)) > 0:
		return nil, errors.New("mine_functions cannot hold a secret")
	case declared.Len() > 0 && len(value.Repr(declared)) > maxDeclared:
		return nil, fmt.Errorf("mine_functions is past the limit of %d KiB", maxDeclared>>10)
	}
	published := Published{}
	for key, definition := range declared.All() {
		query, allow := define(value.Str(key), value.DeepCopy(definition))
		e := entry{Definition: Definition{value.Str(key), query.Function, query.Args, allow}, call: query.call()}
		if e.FromGrains() {
			e.result, e.err = bind(query)
		}
		published[value.Str(key)] = e
	}
	return published, nil
}

// define reads an entry of mine_functions: a mapping of keywords, or a list of arguments and such mappings.
func define(name string, definition value.Value) (Query, Allow) {
	query := Query{Function: name, Args: jinja.Args{Keywords: value.NewDict()}}
	items, isList := value.AsSequence(definition)
	if !isList && definition != nil {
		items = []value.Value{definition}
	}
	for _, item := range items {
		if keywords, ok := item.(*value.Dict); ok {
			query.Args.Keywords.Update(keywords)
		} else {
			query.Args.Positional = append(query.Args.Positional, item)
		}
	}
	if function, _ := query.Args.Keywords.Delete("mine_function"); value.Truth(function) && value.Str(function) != name {
		query.Alias, query.Function = name, value.Str(function)
	}
	allow := Allow{TargetType: "glob"}
	if kind, _ := query.Args.Keywords.Delete("allow_tgt_type"); value.Truth(kind) {
		allow.TargetType = value.Str(kind)
	}
	if tgt, _ := query.Args.Keywords.Delete("allow_tgt"); value.Truth(tgt) {
		allow.Target = joinTarget(tgt, allow.TargetType)
	}
	return query, allow
}

// isOpen reports whether any node may read something that p has.
func (p Published) isOpen() bool {
	for _, e := range p {
		if e.result != nil && e.Allow.Target == "" {
			return true
		}
	}
	return false
}

// AliasFor returns the alias behind a query from a minion of protocol 1, which sends only what it stands for.
func (p Published) AliasFor(query Query) (string, error) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(p)), func(name string) bool { return p[name].call != query.call() })
	switch len(names) {
	case 0:
		return "", nil
	case 1:
		return names[0], nil
	}
	return "", fmt.Errorf("this kminion does not say whether it asks for %s or %s, which mine_functions defines alike: upgrade kminion", names[0], names[1])
}
