package engine

import (
	"maps"
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
)

// This file reads, for other packages, the arguments that every state takes.

// IsRequisite reports whether an argument names other states, in either direction.
func IsRequisite(argument string) bool {
	_, forward := requisiteNames[argument]
	return forward || slices.Contains(BackwardRequisites(), argument)
}

// BackwardRequisites returns the requisites that are written on one state, and hold for the one at the other end.
func BackwardRequisites() []string {
	return []string{"require_in", "watch_in", listenIn, "prereq_in", "prerequired", "onchanges_in", "onfail_in"}
}

// ForwardRequisites returns the requisites that Trace.Targets answers for, sorted.
func ForwardRequisites() []string { return slices.Sorted(maps.Keys(requisiteNames)) }

// conditions are the arguments that may keep a state from acting.
var conditions = []string{"onlyif", "unless", "creates", "onchanges", "onchanges_any", "onfail", "onfail_any", "onfail_all", "prereq"}

// IsConditional reports whether a guard or a requisite may keep a state from acting.
func IsConditional(chunk *sls.Chunk) bool {
	return slices.ContainsFunc(conditions, func(argument string) bool { return chunk.Args.Has(argument) })
}

// WithoutRequisites returns a copy of a state that names no other. It is conditional if the state is.
func WithoutRequisites(chunk *sls.Chunk) *sls.Chunk {
	alone := *chunk
	alone.Args = value.NewDict()
	for key, v := range chunk.Args.All() {
		if !IsRequisite(value.Str(key)) {
			alone.Args.Set(key, v)
		}
	}
	if IsConditional(chunk) && !IsConditional(&alone) {
		alone.Args.Set("onlyif", "true") // in place of onfail and the like
	}
	return &alone
}

// GuardCall is a guard that calls an execution function.
type GuardCall struct {
	Function string
	Pos      diag.Pos
}

// GuardCalls returns the calls under a state's onlyif and unless.
func GuardCalls(chunk *sls.Chunk) (calls []GuardCall) {
	for _, keyword := range []string{"onlyif", "unless"} {
		for _, entry := range arguments.OneOrMany(chunk.Args.Get(keyword)) {
			call, _ := entry.(*value.Dict)
			if function, named := call.Get("fun").(string); named {
				calls = append(calls, GuardCall{function, chunk.PosOf(keyword)})
			}
		}
	}
	return calls
}

// GuardTexts returns the commands, and the texts of the calls, under a state's onlyif, unless and check_cmd.
func GuardTexts(chunk *sls.Chunk) []string {
	return value.Texts(value.NewList(chunk.Args.Get("onlyif"), chunk.Args.Get("unless"), chunk.Args.Get("check_cmd")))
}

// WorkingFolder returns the folder in which a state's guards run, and its own command if it has one; or "".
func WorkingFolder(chunk *sls.Chunk) string {
	folder, _ := chunk.Args.Get("cwd").(string)
	return folder
}

// Watched returns the IDs, names and globs of the states to whose change a state reacts.
func Watched(chunk *sls.Chunk) (patterns []string) {
	for _, requisite := range []string{"watch", "watch_any", "listen", "onchanges", "onchanges_any"} {
		patterns = append(patterns, value.Texts(chunk.Args.Get(requisite))...)
	}
	return patterns
}

// DiffChoice reads show_changes. Only an explicit true publishes the text of a private file, and any other value hides
// that of a public one: a value that fails the state may have been meant to.
func DiffChoice(chunk *sls.Chunk) (shows, hides bool) {
	for _, name := range []string{"show_changes", "show_diff"} {
		if v := chunk.Args.Get(name); v != nil {
			show, err := arguments.Boolean(v)
			shows = show && err == nil
			return shows, !shows
		}
	}
	return false, false
}
