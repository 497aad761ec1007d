package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/slot"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/shell"
)

// guardResult is what a state's guards say.
type guardResult struct {
	heldBy string // why the state does not run
	unsure string // why a dry run cannot tell
}

// guard is the commands, or calls of functions, under onlyif or unless.
type guard = []value.Value

type (
	onlyIf guard
	unless guard
)

func (g *onlyIf) UnmarshalValue(v value.Value) error {
	entries, err := readGuard(v, true)
	*g = slices.DeleteFunc(entries, func(entry value.Value) bool { return entry == true })
	return err
}

func (g *unless) UnmarshalValue(v value.Value) error {
	entries, err := readGuard(v, false)
	if !slices.Contains(entries, value.Value(false)) { // or else not all of them can succeed
		*g = entries
	}
	return err
}

// createdFiles is the paths under creates.
type createdFiles []string

func (c *createdFiles) UnmarshalValue(v value.Value) (err error) {
	*c, err = arguments.Scalars(v)
	if err == nil && v != nil && len(*c) == 0 {
		return errors.New("the list is empty, so Salt would never run the state; give a path, or leave creates out")
	}
	return err
}

// readGuard takes a boolean, as a template leaves it, for a command that succeeds or fails. Salt runs the state for both.
// What a template left empty counts as runs.
func readGuard(v value.Value, runs bool) (guard, error) {
	entries := slices.Clone(arguments.OneOrMany(v))
	for i, entry := range entries {
		switch entry := entry.(type) {
		case nil:
			entries[i] = runs
		case *value.Dict:
			if entry.Len() == 0 {
				entries[i] = runs
			}
		case int, float64, *value.List:
			return nil, fmt.Errorf("want a command or a call of a function, got a value of type %s", value.TypeName(entry))
		case string:
			if strings.TrimSpace(entry) == "" {
				return nil, errors.New("the command is empty; give one, or leave the guard out")
			}
			if slot.In(entry) {
				return nil, errors.New("a slot is not a command; write the call as a mapping with fun and args")
			}
		}
	}
	return entries, nil
}

// guardOptions is what the commands of a guard take from their state.
type guardOptions struct {
	shell.Options
	Timeout   time.Duration `arg:"timeout"`
	Successes shell.Codes   `arg:"success_retcodes"`
}

var inheritedByGuards = []string{"cwd", "runas", "shell", "env", "prepend_path", "umask", "timeout", "success_retcodes"}

func (t *task) hasCommandGuard() bool { return len(t.options.OnlyIf)+len(t.options.Unless) > 0 }

// checkGuards evaluates creates, onlyif and unless. Any one of them can hold the state back.
func (r *run) checkGuards(ctx context.Context, t *task, behind omitted) (guardResult, error) {
	var c guardResult
	if r.Mode == Preview {
		return c, nil
	}
	if r.readsStaleGrains(t) {
		c.unsure, r.uncertain[t.subject()] = "the changes before reload_grains may alter the grains", true
	}
	creates, err := r.createdPaths(ctx, t, behind)
	created := false
	if err == nil {
		created, err = r.allExist(creates)
	}
	cause, unsure := errors.AsType[unknowable](err)
	switch {
	case unsure:
		c.unsure = string(cause)
	case err != nil:
		return c, t.explain(&arguments.Error{Name: "creates", Err: err})
	case created && slices.ContainsFunc(creates, r.isUncertain):
		c.unsure = "an earlier state may or may not create " + strings.Join(creates, ", ")
	case created:
		return guardResult{heldBy: strings.Join(creates, ", ") + " exists"}, nil
	case len(creates) > 0 && r.unknownEffects(behind) != "":
		c.unsure = r.unknownEffects(behind) + " may create " + creates[0]
	}
	for _, guard := range []struct {
		name     string
		entries  guard
		holdsOn  level
		heldText string
	}{
		{"onlyif", t.options.OnlyIf, no, "onlyif condition is false"},
		{"unless", t.options.Unless, yes, "unless condition is true"},
	} {
		if len(guard.entries) == 0 {
			continue
		}
		passed, err := r.try(ctx, t, guard.name, guard.entries, behind)
		switch {
		case err != nil:
			return c, t.explain(&arguments.Error{Name: guard.name, Err: err})
		case passed == guard.holdsOn:
			return guardResult{heldBy: guard.heldText}, nil
		case passed == maybe:
			c.unsure = guard.name + " cannot be tried until earlier changes are made"
		}
	}
	return c, nil
}

func (r *run) createdPaths(ctx context.Context, t *task, behind omitted) ([]string, error) {
	if !slices.Contains(t.slots, "creates") {
		return t.options.Creates, nil
	}
	filled, err := r.fill(ctx, t, t.Chunk.AsWritten().Args.Get("creates"), behind)
	if err != nil {
		return nil, err
	}
	var paths createdFiles
	err = paths.UnmarshalValue(filled)
	return paths, err
}

func (r *run) isUncertain(name string) bool {
	return len(r.uncertain) > 0 && r.uncertain[pathSubject(r.fileOf(name))]
}

func (r *run) allExist(paths []string) (bool, error) {
	for _, name := range paths {
		if _, err := r.Host.View().Stat(name); host.IsMissing(err) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return len(paths) > 0, nil
}

// allPass tells whether every command of check_cmd succeeds.
func (r *run) allPass(ctx context.Context, t *task, entries guard, behind omitted) (level, error) {
	return r.try(ctx, t, "check_cmd", entries, behind)
}

// try tells whether every entry under onlyif, unless or check_cmd succeeds.
func (r *run) try(ctx context.Context, t *task, keyword string, entries guard, behind omitted) (level, error) {
	how, err := r.guardOptions(ctx, t, keyword, behind)
	for _, entry := range entries {
		if err != nil {
			break
		}
		if passed, isFixed := entry.(bool); isFixed && passed {
			continue
		} else if isFixed {
			return no, nil
		}
		call, isCall := entry.(*value.Dict)
		line := value.Str(entry)
		if !isCall && r.Host.View().Staged() {
			return no, host.ErrStaged
		}
		if r.Mode.IsDry() && (behind.pending || r.namesPendingPath(line, how.Dir) || isCall && t.grains.stale) {
			return maybe, nil
		}
		var passed bool
		if isCall {
			passed, err = r.callPasses(ctx, t, call, behind)
		} else {
			passed, err = r.commandPasses(ctx, how, keyword, line)
		}
		if err == nil && !passed {
			return no, nil
		}
	}
	if _, unsure := errors.AsType[unknowable](err); unsure {
		return maybe, nil
	} else if err != nil {
		return no, err
	}
	return yes, nil
}

func (r *run) guardOptions(ctx context.Context, t *task, keyword string, behind omitted) (how guardOptions, err error) {
	args := value.NewDict()
	for _, name := range inheritedByGuards {
		v := t.Chunk.AsWritten().Args.Get(name)
		excluded := slices.Contains(t.options.NotForGuards, name)
		if keyword == "check_cmd" {
			excluded = name == "timeout" || name == "success_retcodes"
		}
		// Unless the function has a timeout of its own, that one ends the whole state.
		if v == nil || excluded || name == "timeout" && !arguments.Takes(t.Definition.New(), name) {
			continue
		}
		v, err = r.fill(ctx, t, v, behind)
		if err != nil {
			return how, err
		}
		args.Set(name, v)
	}
	_, err = arguments.Decode(&how, args)
	return how, err
}

func (r *run) commandPasses(ctx context.Context, how guardOptions, keyword, line string) (bool, error) {
	if _, err := r.Host.View().Stat(cmp.Or(how.Dir, "/")); host.IsMissing(err) {
		if keyword != "unless" {
			return false, nil
		}
		// The folder may be cleaned up after the work, or be the work. An empty one has the same files.
		if how.Dir, err = os.MkdirTemp("", "kminion-guard-"); err != nil {
			return false, err
		}
		defer os.RemoveAll(how.Dir)
		if err := os.Chmod(how.Dir, 0o555); err != nil {
			return false, err
		}
	}
	command := how.Command(line)
	command.Timeout = how.Timeout
	result, err := r.Host.Run(ctx, command)
	return !result.TimedOut && (result.Code == 0 || how.Successes.Has(result.Code)), err
}

// callPasses evaluates a guard of the form {fun: module.function, args: [...], other: keyword}.
// As in Salt, a function whose command fails does not pass, whatever it answers.
func (r *run) callPasses(ctx context.Context, t *task, written *value.Dict, behind omitted) (bool, error) {
	filled, err := r.fill(ctx, t, written, behind)
	if err != nil {
		return false, err
	}
	kwargs := filled.(*value.Dict).Copy()
	function, named := kwargs.Delete("fun")
	if !named {
		return false, errors.New("a mapping needs fun: module.function; quote a command that holds a colon")
	}
	if r.Mode.IsDry() && slot.In(written) && r.namesPendingPath(value.Str(kwargs), "") {
		return false, unknowable("it names a path with pending changes")
	}
	args, _ := kwargs.Delete("args")
	key, _ := kwargs.Delete("get_return")
	if err := r.Host.Flush(); err != nil {
		return false, err
	}
	ctx, code := shell.WatchExit(ctx)
	answer, err := r.Renderer.Call(ctx, r.asUserOf(t, render.Call{Function: value.Str(function), Args: arguments.OneOrMany(args), Kwargs: kwargs}))
	if value.Truth(key) {
		answer, _ = value.Traverse(answer, value.Str(key), ":")
	}
	return value.Truth(answer) && (*code == 0 || value.Truth(kwargs.Get("ignore_retcode"))), err
}

// asUserOf gives a task's runas to a call that runs a command.
func (r *run) asUserOf(t *task, call render.Call) render.Call {
	function := r.definitionOf(call)
	if function.Effect == funcs.RunsCommand && t.options.RunAs != "" && !function.Gives("runas", call.Args, call.Kwargs) {
		call.Kwargs.Set("runas", t.options.RunAs)
	}
	return call
}

// Words returns what may be paths in a command. A word with colons counts whole and in parts, as in "-v /here:/there".
func Words(line string) []string {
	words := strings.FieldsFunc(line, func(c rune) bool { return strings.ContainsRune(" \t\n\\'\"`;&|<>()=,[]{}", c) })
	for _, word := range words {
		if strings.Contains(word, ":") {
			words = append(words, strings.FieldsFunc(word, func(c rune) bool { return c == ':' })...)
		}
	}
	return words
}

// namesPendingPath reports whether any word of a command is a path that the dry run has left unchanged.
func (r *run) namesPendingPath(line, dir string) bool {
	return slices.ContainsFunc(Words(line), func(word string) bool {
		if !path.IsAbs(word) {
			word = path.Join(dir, word)
		}
		if wildcard := strings.IndexAny(word, "*?$"); wildcard >= 0 {
			word = path.Dir(word[:wildcard])
		}
		return path.IsAbs(word) && word != "/" && (r.Host.View().Pending(word) || r.isUncertain(word) || r.packageMayBring(word))
	})
}

func (r *run) packageMayBring(name string) bool {
	if !r.Host.View().HasUnknownEffects(host.PackageContents) {
		return false
	}
	_, err := r.Host.View().Lstat(name)
	return host.IsMissing(err)
}
