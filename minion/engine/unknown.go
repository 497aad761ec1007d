package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// This file decides what becomes of an argument that neither the function nor the engine knows.

// takesAnyKeyword reports whether Salt runs a function in spite of an argument that it does not know.
func takesAnyKeyword(chunk *sls.Chunk) bool {
	return chunk.IsAny("archive", "cmd", "debconf", "git", "http", "module", "pkg", "pkgrepo",
		"cron.absent", "cron.file", "mount.mounted", "mount.unmounted", "ssh_auth.manage", "ssh_auth.present",
		"file.absent", "file.copy", "file.directory", "file.exists", "file.managed", "file.missing", "file.recurse",
		"file.accumulated", "file.rename", "file.serialize", "file.symlink", "file.tidied",
		"service.dead", "service.disabled", "service.enabled", "service.running",
		"test.fail_with_changes", "test.fail_without_changes", "test.nop", "test.show_notification",
		"test.succeed_with_changes", "test.succeed_without_changes")
}

// misnamed is what people write when they mean something else, and is too unlike it for a spelling check.
var misnamed = map[string]string{"user": "runas", "restart": "watch", "retries": "retry", "file_mode": "mode", "src": "source"}

// judgeUnknown sorts a task's unknown arguments into faults and warnings, before anything of the task runs.
func (r *run) judgeUnknown(t *task) {
	function, args := t.definition.New(), t.chunk.AsWritten().Args
	extra := value.NewDict()
	for key, v := range args.All() {
		name := value.Str(key)
		if arguments.Takes(function, name) || t.hasCommandGuard() && slices.Contains(inheritedByGuards, name) {
			continue
		}
		if known, _ := t.screen(name, v); !known {
			extra.Set(name, v)
		}
	}
	if extra.Len() == 0 {
		return
	}
	// Only these two decide whether a function uses extra arguments. Faults in them are found at the state's turn.
	_, _ = arguments.Decode(function, value.NewDict("name", t.chunk.Name, "template", args.Get("template")))
	taker, takes := function.(arguments.ExtraTaker)
	used := takes && taker.TakeExtra(extra)
	for _, key := range extra.Keys() {
		name := value.Str(key)
		message, fails := r.objection(t, function, name, used)
		switch {
		case fails:
			fault := &arguments.Error{Name: name, Err: diag.Errorf(diag.BadArgument, "", "%s", message)}
			t.unusable = errors.Join(t.unusable, t.explain(fault))
		case message != "":
			t.warnings = append(t.warnings, diag.Problem{Pos: t.chunk.PosOf(name), Message: message}.Of(diag.UnknownArgument, ""))
		}
	}
}

// objection returns what is wrong with one unknown argument, if anything, and whether that fails the state.
// used says that the function hands it on: to a template, a call or a configuration file.
func (r *run) objection(t *task, function state.Function, name string, used bool) (message string, fails bool) {
	message = fmt.Sprintf("%s has no argument %s", t.definition.Name, name)
	own, common := namesOf(function), t.commonNames()
	meant, slipped := suggest.Slip(name, slices.Concat(own, common))
	hint := "; did you mean " + meant + "?"
	given := t.chunk.Args.Get(name)
	switch {
	case used && t.hasTemplate():
		reads := r.templateReads(t, name)
		sure := slipped && (slices.Contains(common, meant) || sameLetters(name, meant))
		switch {
		case reads == yes, reads == maybe && !slipped:
			return "", false
		case reads == maybe && !sure && len(name) <= len("node"): // beside mode, it is too often meant as it is
			return "", false
		case reads == maybe:
			return message + hint, sure
		}
		message += ", and its template has no such variable"
		slipped = slipped && (slices.Contains(common, meant) || !t.chunk.Args.Has(meant))
	case used && (!slipped || strings.Contains(name, ".") || t.chunk.Module == "module" && !slices.Contains(common, meant)):
		return "", false
	}
	if slipped {
		return message + hint, true
	}
	if environment, isText := given.(string); name == "env" && isText && environment != "base" && t.chunk.Args.Has("source") {
		return message + ", which Salt takes for saltenv; " + oneEnvironment, true
	}
	if other := misnamed[name]; other != "" && (name != "user" && name != "src" || slices.Contains(own, other)) {
		// Without it, root would stand in for the user that was asked for.
		asRoot := name == "user" && !t.chunk.Args.Has(other) && given != nil && given != "root"
		// Likewise the file would be empty, or open to all.
		wrongFile := t.chunk.IsAny("file.managed") && slices.Contains(own, other) && !t.chunk.Args.Has(other)
		return message + "; did you mean " + other + "?", asRoot || wrongFile || !takesAnyKeyword(t.chunk)
	}
	if near, found := suggest.Closest(name, slices.Concat(own, common)); found {
		message += "; did you mean " + near + "?"
	}
	return message, !takesAnyKeyword(t.chunk)
}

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
