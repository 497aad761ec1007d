package engine

import (
	"maps"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// This file accounts for the keywords that Salt reads from any state, and that are neither options nor requisites.

// compiled is what the compiler has carried out.
var compiled = []string{"name", "names", "order", "use", "use_in", "require_in", "watch_in", "onchanges_in", "onfail_in", "prereq_in"}

const (
	internalToSalt = "Salt sets it for its own use; remove it"
	oneEnvironment = "base is the only environment; put the files in this tree, or add their folder with --states"
	aboutTheJob    = "Salt only tells a function about its job with it."
	noModules      = "Each state looks at the node afresh, and a Python module that could not be loaded is tried again for each."
)

// refusedEverywhere has entries in the form of Definition.Unsupported, each with the way forward.
var refusedEverywhere = map[string]string{
	"saltenv=base":          oneEnvironment,
	"__env__=base":          oneEnvironment,
	"reload_pillar=False":   "the pillar is fixed when a job starts; remove it, and apply again for a new pillar",
	"runas_password":        "root needs no password to change user; remove it",
	"onfail_stop=True":      "a failed state always fails the run; remove it, or let check_cmd overrule the failure",
	"test=False":            "one state cannot be a dry run; use --dry-run for the whole job",
	"provider=systemd":      "each module has one implementation for a system; remove it",
	"prerequired":           "write prereq on the other state, or prereq_in on this one",
	"name_order":            internalToSalt,
	"__id__":                internalToSalt,
	"__sls__":               internalToSalt,
	"__sls_included_from__": internalToSalt,
	"__prereq__":            internalToSalt,
	"__prerequired__":       internalToSalt,
	"__umask__":             "write umask",
	"__agg__":               internalToSalt,
	"__reqs__":              internalToSalt,
}

var noEffectAnywhere = map[string]string{
	"parallel":              "States run in turn, which is one of the orders that it allows.",
	"aggregate":             "It only lets Salt merge states to save time.",
	"reload_modules":        noModules,
	"force_reload_modules":  noModules,
	"state":                 "As in Salt, the state's own module takes its place.",
	"fun":                   "As in Salt, the state's own function takes its place.",
	"__orchestration_jid__": aboutTheJob,
	"__pub_arg":             aboutTheJob,
	"__pub_fun":             aboutTheJob,
	"__pub_jid":             aboutTheJob,
	"__pub_pid":             aboutTheJob,
	"__pub_ret":             aboutTheJob,
	"__pub_tgt":             aboutTheJob,
	"__pub_tgt_type":        aboutTheJob,
	"__pub_user":            aboutTheJob,
}

// alsoVariables are the refused keywords that Salt hands on to a template as well, where they are ordinary names.
var alsoVariables = []string{"provider"}

var unsupportedEverywhere = slices.Sorted(maps.Keys(refusedEverywhere))

// Common describes what every state takes, in the form of a function's definition.
type Common struct {
	Arguments   any      // a struct with the tags of state.Decode
	Keywords    []string // requisites, and what the compiler carries out
	Unsupported []string
	NoEffect    map[string]string
}

// CommonArguments returns what every state takes.
func CommonArguments() Common {
	return Common{&options{}, keywords(), unsupportedEverywhere, noEffectAnywhere}
}

func keywords() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq(append([]string{listenIn}, compiled...), maps.Keys(requisiteNames))))
}

// isCommon reports whether every state accepts an argument.
func isCommon(name string) bool {
	_, forward := requisiteNames[name]
	return forward || name == listenIn || slices.Contains(compiled, name) || noEffectAnywhere[name] != "" || arguments.Takes((*options)(nil), name)
}

// listing returns the entry for an argument in a list of unsupported ones, and whether the value asks for nothing.
func listing(list []string, name string, v value.Value) (entry string, acceptable bool) {
	for _, entry := range list {
		if listed, harmless, hasValue := strings.Cut(entry, "="); listed == name {
			return entry, v == nil || (hasValue && value.Str(v) == harmless)
		}
	}
	return "", false
}

// checkUndeclared judges an argument that the function has no field for. It reports whether the argument is accounted for.
func (t *task) checkUndeclared(name string, v value.Value) (known bool, refusal error) {
	definition := t.Definition
	if t.InPython && (name == "runas" || slices.Contains(alsoVariables, name)) {
		return true, nil
	}
	if entry, acceptable := listing(definition.Unsupported, name, v); entry != "" {
		if !acceptable {
			refusal = arguments.Unsupported(name, "Salt has this argument, but %s does not support it", definition.Name)
		}
		return true, refusal
	}
	if definition.NoEffect[name] != "" {
		return true, nil
	}
	if name == "runas" && definition.Reach != state.Files && v != nil && v != "root" && !t.hasCommandGuard() {
		return true, arguments.Unsupported(name, "%s cannot run as another user", definition.Name)
	}
	if _, isText := value.AsString(v); name == "__env__" && !isText {
		return true, nil // formulas pass variables that way, which name no environment and which Salt drops
	}
	entry, acceptable := listing(unsupportedEverywhere, name, v)
	if entry == "" || t.hasTemplate() && slices.Contains(alsoVariables, name) {
		return isCommon(name), nil
	}
	if !acceptable {
		refusal = arguments.Unsupported(name, "Salt has this argument, but kmaster does not support it: %s", refusedEverywhere[entry])
	}
	return true, refusal
}
