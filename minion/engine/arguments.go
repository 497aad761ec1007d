package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kmaster/internal/diag"
	"kmaster/internal/sls"
	"kmaster/internal/suggest"
	"kmaster/internal/value"
	"kmaster/minion/state"
)

// options is the arguments that every state takes. A function may declare one of them for itself;
// the engine then leaves check_cmd and timeout to it.
type options struct {
	OnlyIf   guard         `arg:"onlyif" doc:"Run only if all of these commands succeed."`
	Unless   guard         `arg:"unless" doc:"Do not run if all of these commands succeed."`
	Creates  []string      `arg:"creates" doc:"Do not run if all of these paths exist."`
	CheckCmd []string      `arg:"check_cmd" doc:"Commands that decide, afterwards, whether the state succeeded."`
	Retry    retry         `arg:"retry" doc:"True, or a mapping of attempts (2), interval (30 seconds), splay and until."`
	FailHard bool          `arg:"failhard" doc:"End the run if this state fails."`
	Timeout  time.Duration `arg:"timeout" doc:"Seconds after which the state fails and its processes are killed."`
	RunAs    string        `arg:"runas" doc:"The user that guards run as."`
	Umask    state.Mode    `arg:"umask" doc:"The umask for new files and for commands."`
	LiveOnly bool          `arg:"live_only" doc:"Skip this state on a staged node."`
	// The engine reads this with state.ShowsChanges, as the offline commands do.
	ShowChanges *bool `arg:"show_changes,show_diff" doc:"False hides the diff. True shows it to everyone, even that of a file which is not world-readable."`
}

// CommonArguments returns the arguments that every state takes, apart from requisites.
func CommonArguments() any { return &options{} }

type retry struct {
	Attempts int           `arg:"attempts"`
	Interval time.Duration `arg:"interval"`
	Splay    time.Duration `arg:"splay"`
	Until    bool          `arg:"until"`
}

func (r *retry) UnmarshalValue(v value.Value) error {
	settings, isMapping := v.(*value.Dict)
	if _, isBool := v.(bool); !isMapping && !isBool {
		return errors.New("want True, or a mapping of attempts, interval, splay and until")
	}
	if v == false {
		return nil
	}
	*r = retry{Attempts: 2, Interval: 30 * time.Second, Until: true}
	rest, err := state.Decode(r, settings)
	if err == nil && rest.Len() > 0 {
		err = fmt.Errorf("unknown setting %s", value.Str(rest.Keys()[0]))
	}
	return err
}

// handledElsewhere is consumed by the compiler, or is about Salt's own machinery and cannot change an outcome.
var handledElsewhere = []string{
	"order", "names", "use", "use_in", "require_in", "watch_in", "onchanges_in", "onfail_in", "prereq_in",
	"reload_modules", "parallel", "aggregate", "fire_event", "saltenv", "cmd_opts_exclude",
}

// unsupportedEverywhere is what Salt does for any state, and we do not.
var unsupportedEverywhere = []string{"runas_password", "reload_grains=False", "reload_pillar=False", "onfail_stop", "test=False"}

// inheritedByGuards is read from any state that has a command guard.
var inheritedByGuards = []string{"cwd", "env", "shell", "prepend_path"}

// misnamed is what people write when they mean something else, and is too unlike it for a spelling check.
var misnamed = map[string]string{"user": "runas", "owner": "user", "restart": "watch"}

func (r *run) newTask(chunk *sls.Chunk) *task {
	t := &task{chunk: chunk, label: r.label(chunk), definition: r.Functions[chunk.FunctionName()], sensitive: chunk.Sensitive}
	r.warnings = append(r.warnings, chunk.Warnings...)
	if _, err := state.Decode(&t.options, chunk.Args); err != nil && t.definition != nil {
		t.invalid = t.explain(err)
	}
	return t
}

func isCommon(name string) bool {
	_, forward := requisiteNames[name]
	return forward || name == listenIn || slices.Contains(handledElsewhere, name) || state.Takes((*options)(nil), name)
}

// decode returns the task's function with its arguments filled in.
func (r *run) decode(t *task) (state.Function, error) {
	if t.definition == nil {
		return nil, r.unknownFunction(t.chunk)
	}
	function := t.definition.New()
	args := t.chunk.Args.Copy()
	args.Set("name", t.chunk.Name)
	rest, err := state.Decode(function, args)
	if err != nil {
		return nil, t.explain(err)
	}
	extra := value.NewDict()
	for key, v := range rest.All() {
		name := value.Str(key)
		listed, acceptable := unsupported(t.definition, name, v)
		switch {
		case name == "runas" && t.definition.Reach != state.Files && v != nil && v != "root" && !t.hasCommandGuard():
			return nil, t.explain(state.Unsupported(name, "%s cannot run as another user", t.definition.Name))
		case listed && !acceptable:
			return nil, t.explain(state.Unsupported(name, "Salt has this argument, but %s does not support it", t.definition.Name))
		case !listed && name != "name" && !isCommon(name) && !slices.Contains(t.definition.Ignored, name) && t.definition.NoEffect[name] == "":
			extra.Set(name, v)
		}
	}
	taker, takes := function.(state.ExtraTaker)
	used := takes && taker.TakeExtra(extra)
	if !t.warned {
		t.warned = true
		r.warnAbout(t, function, extra, used)
	}
	return function, nil
}

// unsupported reports whether an argument is listed as one we lack, and if so whether its value asks for nothing.
func unsupported(definition *state.Definition, name string, v value.Value) (listed, acceptable bool) {
	for _, list := range [][]string{definition.Unsupported, unsupportedEverywhere} {
		for _, entry := range list {
			if listedName, harmless, hasValue := strings.Cut(entry, "="); listedName == name {
				return true, v == nil || (hasValue && value.Str(v) == harmless)
			}
		}
	}
	return false, false
}

// warnAbout reports arguments that nothing reads. Of those that a template may read, it reports only near misses.
func (r *run) warnAbout(t *task, function state.Function, extra *value.Dict, used bool) {
	for key := range extra.All() {
		name := value.Str(key)
		if t.hasCommandGuard() && slices.Contains(inheritedByGuards, name) {
			continue
		}
		known := slices.Clone(handledElsewhere)
		for _, argument := range slices.Concat(state.Arguments(function), state.Arguments(&t.options)) {
			known = append(known, argument.Name)
		}
		for requisite := range requisiteNames {
			known = append(known, requisite)
		}
		slices.Sort(known)
		meant, found := suggest.Closest(name, known)
		if other, ok := misnamed[name]; ok && !used {
			meant, found = other, true
		}
		message := fmt.Sprintf("%s has no argument %s", t.definition.Name, name)
		if found {
			message += "; did you mean " + meant + "?"
		}
		if !used || (found && len(name) > 4) {
			r.warnings = append(r.warnings, diag.Problem{Pos: t.chunk.PosOf(name), Message: message}.Of(diag.UnknownArgument, ""))
		}
	}
}

func (r *run) unknownFunction(chunk *sls.Chunk) error {
	message := "the state function " + chunk.FunctionName() + " is not supported"
	known := make([]string, 0, len(r.Functions))
	for name := range r.Functions {
		known = append(known, name)
	}
	slices.Sort(known)
	if custom, err := r.Renderer.Files().File("_states/" + chunk.Module + ".py"); err == nil {
		message += ": it is in " + custom.Origin + ", and Python modules cannot run"
	} else if chunk.Module == "network" {
		message += "; write the network manager's own file with file.managed, and watch that from its service"
	} else if meant, found := suggest.Closest(chunk.FunctionName(), known); found {
		message += "; did you mean " + meant + "?"
	}
	return diag.Problem{Pos: chunk.Pos, Message: message}.Of(diag.UnsupportedState, chunk.FunctionName())
}
