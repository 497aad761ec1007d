package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// This file decides what becomes of an argument that neither the function nor the engine knows.

// misnamed is what people write when they mean something else, and is too unlike it for a spelling check.
var misnamed = map[string]string{"user": "runas", "restart": "watch", "retries": "retry", "file_mode": "mode", "src": "source"}

// judgeUnknown sorts a task's unknown arguments into faults and warnings, before anything of the task runs.
func (r *run) judgeUnknown(t *task) {
	function, args := t.Definition.New(), t.Chunk.AsWritten().Args
	extra := value.NewDict()
	for key, v := range args.All() {
		name := value.Str(key)
		if arguments.Takes(function, name) || t.hasCommandGuard() && slices.Contains(inheritedByGuards, name) {
			continue
		}
		if known, _ := t.checkUndeclared(name, v); !known {
			extra.Set(name, v)
		}
	}
	if extra.Len() == 0 {
		return
	}
	// Only the name and the template decide whether a function uses extra arguments.
	deciding := value.NewDict("name", t.Chunk.Name)
	for name, engine := range t.Arguments(state.Template) {
		deciding.Set(name, engine)
	}
	_, _ = arguments.Decode(function, deciding) // faults are found at the state's turn
	taker, takes := function.(arguments.ExtraTaker)
	used := takes && taker.TakeExtra(extra)
	for _, key := range extra.Keys() {
		name := value.Str(key)
		message, hint, fails := r.describeUnknown(t, function, name, used)
		switch {
		case fails:
			fault := &arguments.Error{Name: name, Err: diag.Errorf(diag.BadArgument, "", "%s%s", message, hint)}
			t.unusable = errors.Join(t.unusable, t.explain(fault))
		case message != "":
			t.warnings = append(t.warnings, diag.At(t.Chunk.PosOf(name), "%s%s", message, hint).Of(diag.UnknownArgument, ""))
		}
	}
}

// describeUnknown returns what is wrong with one unknown argument, if anything, and whether that fails the state.
// used says that the function hands it on: to a template, a call or a configuration file.
func (r *run) describeUnknown(t *task, function state.Function, name string, used bool) (message string, hint diag.Hint, fails bool) {
	message = fmt.Sprintf("%s has no argument %s", t.Definition.Name, name)
	own, common := namesOf(function), t.commonNames()
	meant, slipped := suggest.Typo(name, slices.Concat(own, common))
	given := t.Chunk.Args.Get(name)
	switch {
	case used && t.hasTemplate():
		reads := r.templateReads(t, name)
		sure := slipped && (slices.Contains(common, meant) || sameLetters(name, meant))
		switch {
		case reads == yes, reads == maybe && !slipped:
			return "", "", false
		case reads == maybe && !sure && len(name) <= len("node"): // beside mode, it is too often meant as it is
			return "", "", false
		case reads == maybe:
			return message, didYouMean(meant), sure
		}
		message += ", and its template has no such variable"
		slipped = slipped && (slices.Contains(common, meant) || !t.Chunk.Args.Has(meant))
	case used && (!slipped || strings.Contains(name, ".") || t.Subject == state.Call && !slices.Contains(common, meant)):
		return "", "", false
	}
	if slipped {
		return message, didYouMean(meant), true
	}
	if environment, isText := given.(string); name == "env" && isText && environment != "base" && t.Has(state.Source) {
		return message + ", which Salt takes for saltenv; " + oneEnvironment, "", true
	}
	if other := misnamed[name]; other != "" && (name != "user" && name != "src" || slices.Contains(own, other)) {
		// Without it, root would stand in for the user that was asked for.
		asRoot := name == "user" && !t.Chunk.Args.Has(other) && given != nil && given != "root"
		// Likewise the file would be empty, or open to all.
		wrongFile := slices.Contains(t.Essential, other) && !t.Chunk.Args.Has(other)
		return message, didYouMean(other), asRoot || wrongFile || !t.IgnoresUnknown
	}
	if near, found := suggest.Closest(name, slices.Concat(own, common)); found {
		hint = didYouMean(near)
	}
	return message, hint, !t.IgnoresUnknown
}

func didYouMean(name string) diag.Hint { return diag.Hint("did you mean " + name + "?") }

func namesOf(args any) []string {
	var names []string
	for _, argument := range arguments.Of(args) {
		names = append(append(names, argument.Name), argument.Aliases...)
	}
	return names
}

// commonNames returns the names that a slip is looked for among. They leave out use, which is too like user.
func (t *task) commonNames() []string {
	names := slices.Concat(keywords(), namesOf(&t.options), []string{"saltenv"})
	if t.hasCommandGuard() {
		names = append(names, inheritedByGuards...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "use" })
}

func sameLetters(a, b string) bool {
	sorted := func(word string) []rune {
		return slices.Sorted(slices.Values([]rune(strings.ToLower(strings.ReplaceAll(word, "-", "_")))))
	}
	return slices.Equal(sorted(a), sorted(b))
}
