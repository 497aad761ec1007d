package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// options is the arguments that every state takes. A function may declare one of them for itself;
// the engine then leaves check_cmd and timeout to it.
type options struct {
	OnlyIf   onlyIf        `arg:"onlyif" doc:"Run only if all of these commands succeed."`
	Unless   unless        `arg:"unless" doc:"Do not run if all of these commands succeed."`
	Creates  createdFiles  `arg:"creates" doc:"Do not run if all of these paths exist."`
	CheckCmd []string      `arg:"check_cmd" doc:"Commands that decide, afterwards, whether the state succeeded."`
	Retry    retry         `arg:"retry" doc:"True, or a mapping of attempts (2), interval (30 seconds), splay and until."`
	FailHard bool          `arg:"failhard" doc:"End the run if this state fails."`
	Timeout  time.Duration `arg:"timeout" doc:"Seconds after which the state fails and its processes are killed."`
	RunAs    string        `arg:"runas" doc:"The user that guards, slots and check_cmd run commands as."`
	Umask    state.Mode    `arg:"umask" doc:"The umask for new files and for commands."`
	LiveOnly bool          `arg:"live_only" doc:"Skip this state on a staged node."`

	NotForGuards []string  `arg:"cmd_opts_exclude" doc:"Which of cwd, runas, shell, env, prepend_path, umask, timeout and success_retcodes the commands of guards do not take from the state."`
	ReloadGrains bool      `arg:"reload_grains" doc:"Collect the grains again afterwards, for the file templates and slots of later states."`
	FireEvent    fireEvent `arg:"fire_event" doc:"True, or the end of a tag: send the result to the master as an event."`
	// DiffChoice reads this, since a faulty value counts too.
	ShowChanges *bool `arg:"show_changes,show_diff" doc:"False hides the diff. True shows it to everyone, even that of a file which is not world-readable."`
}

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
	rest, err := arguments.Decode(r, settings)
	if err == nil && rest.Len() > 0 {
		err = fmt.Errorf("unknown setting %s", value.Str(rest.Keys()[0]))
	}
	return err
}

func (r *run) newTask(chunk *sls.Chunk, grains *grainsView) *task {
	return r.taskOf(r.Functions.Instance(chunk), grains)
}

func (r *run) taskOf(instance state.Instance, grains *grainsView) *task {
	chunk := instance.Chunk
	t := &task{Instance: instance, label: r.label(chunk), sensitive: chunk.Sensitive, grains: grains}
	r.warnings = append(r.warnings, chunk.Warnings...)
	if t.Definition != nil {
		t.findSlots()
	}
	if _, err := arguments.Decode(&t.options, t.withoutSlots()); err != nil && t.Definition != nil {
		t.invalid = t.explain(err)
	}
	if t.Definition != nil && !t.InPython {
		r.judgeUnknown(t)
	}
	t.invalid = errors.Join(t.invalid, t.unusable)
	return t
}

// withoutSlots returns the arguments that are known before the state's turn.
func (t *task) withoutSlots() *value.Dict {
	args := t.Chunk.Args
	if len(t.slots) > 0 {
		args = args.Copy()
		for _, name := range t.slots {
			args.Delete(name)
		}
	}
	return args
}

// decode returns the task's function with its arguments filled in. If the task has slots, it only checks what it can,
// and the function is for fillSlots to replace.
func (r *run) decode(t *task) (state.Function, error) {
	if t.Definition == nil {
		return nil, r.unknownFunction(t.Chunk)
	}
	r.warnings, t.warnings = append(r.warnings, t.warnings...), nil
	if t.unusable != nil && r.Mode != Preview {
		return nil, t.unusable
	}
	function, faults := t.decodeKnown()
	return function, cmp.Or(faults...)
}

// decodeKnown is decodeAll for a task without slots. Of one with slots it only screens the arguments.
func (t *task) decodeKnown() (state.Function, []error) {
	if len(t.slots) == 0 {
		return t.decodeAll()
	}
	function := t.Definition.New()
	var faults []error
	for key, v := range t.withoutSlots().All() {
		if name := value.Str(key); !arguments.Takes(function, name) {
			if _, err := t.checkUndeclared(name, v); err != nil {
				faults = append(faults, t.explain(err))
			}
		}
	}
	return function, faults
}

// decodeAll returns the task's function, and every fault in its arguments.
func (t *task) decodeAll() (state.Function, []error) {
	function, rest, err := t.Decode()
	var faults []error
	if err != nil {
		all, _ := errors.AsType[arguments.Errors](err)
		for _, fault := range all {
			faults = append(faults, t.explain(fault))
		}
	}
	extra := value.NewDict()
	for key, v := range rest.All() {
		name := value.Str(key)
		if known, err := t.checkUndeclared(name, v); err != nil {
			faults = append(faults, t.explain(err))
		} else if !known {
			extra.Set(name, v)
		}
	}
	if taker, takes := function.(arguments.ExtraTaker); takes {
		taker.TakeExtra(extra)
	}
	return function, faults
}

func (r *run) unknownFunction(chunk *sls.Chunk) error {
	message := "the state function " + chunk.FunctionName() + " is not supported"
	known := make([]string, 0, len(r.Functions))
	for name := range r.Functions {
		known = append(known, name)
	}
	slices.Sort(known)
	var hint diag.Hint
	if custom, err := r.Renderer.Files().File("_states/" + chunk.Module + ".py"); err == nil {
		message += ", and " + custom.Origin + " does not define it"
	} else if chunk.Module == "salt" {
		message += ": it is a step of a workflow, which a node cannot apply; run this file with `kmaster run " + chunk.SLS + "`"
	} else if chunk.Module == "network" {
		message += "; write the network manager's own file with file.managed, and watch that from its service"
	} else if meant, found := suggest.Function(chunk.FunctionName(), known); found {
		hint = didYouMean(meant)
	}
	return diag.At(chunk.Pos, "%s%s", message, hint).Of(diag.UnsupportedState, chunk.FunctionName())
}
