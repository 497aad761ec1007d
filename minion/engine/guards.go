package engine

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"kmaster/internal/render"
	"kmaster/internal/value"
	"kmaster/minion/host"
	"kmaster/minion/shell"
	"kmaster/minion/state"
)

// clearance is what a state's guards say.
type clearance struct {
	heldBy string // why the state does not run
	unsure string // why a dry run cannot tell
}

// guard is the commands, or calls of functions, under onlyif or unless.
type guard []value.Value

func (g *guard) UnmarshalValue(v value.Value) error {
	*g = state.OneOrMany(v)
	for _, entry := range *g {
		if _, isBool := entry.(bool); isBool {
			return fmt.Errorf("%s is not a command, and Salt would run the state whatever it says; "+
				"use {%% if %%}, or quote it as '%s'", value.Str(entry), strings.ToLower(value.Str(entry)))
		}
	}
	return nil
}

func (t *task) hasCommandGuard() bool { return len(t.options.OnlyIf)+len(t.options.Unless) > 0 }

// checkGuards evaluates creates, onlyif and unless. Any one of them can hold the state back.
func (r *run) checkGuards(ctx context.Context, t *task, behind lineage) (clearance, error) {
	var c clearance
	if r.Offline {
		return c, nil
	}
	if created, err := r.allExist(t.options.Creates); err != nil {
		return c, t.explain(&state.ArgumentError{Name: "creates", Err: err})
	} else if created && slices.ContainsFunc(t.options.Creates, func(name string) bool { return r.doubtful[subject{"file", r.fileOf(name)}] }) {
		c.unsure = "an earlier state may or may not create " + strings.Join(t.options.Creates, ", ")
	} else if created {
		return clearance{heldBy: strings.Join(t.options.Creates, ", ") + " exists"}, nil
	} else if cause := r.unforeseen(behind); cause != "" && len(t.options.Creates) > 0 {
		c.unsure = cause + " may create " + t.options.Creates[0]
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
		passed, err := r.allPass(ctx, t, guard.entries, behind)
		switch {
		case err != nil:
			return c, t.explain(&state.ArgumentError{Name: guard.name, Err: err})
		case passed == guard.holdsOn:
			return clearance{heldBy: guard.heldText}, nil
		case passed == maybe:
			c.unsure = guard.name + " cannot be tried until earlier changes are made"
		}
	}
	return c, nil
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

// allPass tells whether every entry of a guard succeeds.
func (r *run) allPass(ctx context.Context, t *task, entries []value.Value, behind lineage) (level, error) {
	var how shell.Options
	if _, err := state.Decode(&how, t.chunk.Args); err != nil {
		return no, err
	}
	for _, entry := range entries {
		call, isCall := entry.(*value.Dict)
		line := value.Str(entry)
		if !isCall && r.Host.View().Staged() {
			return no, host.ErrStaged
		}
		if r.DryRun && (behind.pending || r.namesPendingPath(line, how.Dir)) {
			return maybe, nil
		}
		var passed bool
		var err error
		if isCall {
			passed, err = r.callPasses(ctx, call)
		} else {
			passed, err = r.commandPasses(ctx, how, line)
		}
		if err != nil || !passed {
			return no, err
		}
	}
	return yes, nil
}

func (r *run) commandPasses(ctx context.Context, how shell.Options, line string) (bool, error) {
	if how.Dir != "" {
		// The state may be about to make its own working folder. Salt takes such a guard as failing.
		if _, err := r.Host.View().Stat(how.Dir); host.IsMissing(err) {
			return false, nil
		}
	}
	result, err := r.Host.Run(ctx, how.Command(line))
	return result.Code == 0, err
}

// callPasses evaluates a guard of the form {fun: module.function, args: [...], other: keyword}.
func (r *run) callPasses(ctx context.Context, guard *value.Dict) (bool, error) {
	kwargs := guard.Copy()
	function, named := kwargs.Delete("fun")
	if !named {
		return false, errors.New("a mapping needs fun: module.function; quote a command that holds a colon")
	}
	args, _ := kwargs.Delete("args")
	key, keyed := kwargs.Delete("get_return")
	if err := r.Host.Flush(); err != nil {
		return false, err
	}
	answer, err := r.Renderer.Call(ctx, render.Call{Function: value.Str(function), Args: state.OneOrMany(args), Kwargs: kwargs})
	if keyed {
		answer, _ = value.Traverse(answer, value.Str(key), ":")
	}
	return value.Truth(answer), err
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
		return path.IsAbs(word) && word != "/" && (r.Host.View().Pending(word) || r.packageMayBring(word))
	})
}

func (r *run) packageMayBring(name string) bool {
	if !r.Host.View().Awaits(host.PackageContents) {
		return false
	}
	_, err := r.Host.View().Lstat(name)
	return host.IsMissing(err)
}
