package python

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/shell"
	"kmaster/minion/state"
)

// answer returns the reply to one of Python's requests. An error becomes an exception there.
func (e *exchange) answer(ctx context.Context, asked *message) *message {
	reply := &message{Op: opReply}
	e.Host.DropCaches() // Python may have changed anything
	answer, err := e.evaluate(ctx, asked)
	if err == nil {
		reply.Value, err = encode(answer)
	}
	if held, ok := errors.AsType[*failure](err); ok && held.Held {
		reply.Failure = held
	} else if errors.Is(err, host.ErrStaged) {
		reply.Failure = heldBack(asked.Name)
	} else if err != nil {
		reply.Failure = &failure{Message: err.Error()}
	}
	return reply
}

func heldBack(function string) *failure { return &failure{Message: "calls " + function, Held: true} }

func (e *exchange) evaluate(ctx context.Context, asked *message) (_ value.Value, err error) {
	defer value.CatchLimit(&err)
	pillar := e.Renderer.Node().Pillar
	if e.forGrains {
		pillar = nil
	}
	switch asked.Op {
	case "pillar":
		key, err := asked.Value.decode()
		if err != nil || !value.Hashable(key) {
			return value.NewList(), err
		}
		if v, has := pillar.Lookup(key); has {
			return value.NewList(v), nil
		}
		return value.NewList(), nil
	case "pillar_keys":
		return value.NewList(pillar.Keys()...), nil
	case "fetch":
		return e.child.fetch(asked.Name)
	}
	args, argsErr := decodeAs[*value.List](asked.Args)
	kwargs, err := decodeAs[*value.Dict](asked.Kwargs)
	if err = errors.Join(argsErr, err); err != nil {
		return nil, err
	}
	call := render.Call{Function: asked.Name, Args: args.Items, Kwargs: kwargs}
	if asked.Op == "state" {
		return e.runState(ctx, call, asked.Test)
	}
	return e.callFunction(ctx, call, asked)
}

// callFunction is __salt__.
func (e *exchange) callFunction(ctx context.Context, call render.Call, asked *message) (value.Value, error) {
	function := e.Functions.Lookup(call.Function)
	switch {
	case function == nil:
		return nil, fmt.Errorf("there is no function %s", call.Function)
	case e.forGrains && function.UsesTree():
		return nil, fmt.Errorf("grains cannot call %s, since they come before the pillar", call.Function)
	case function.Effect == funcs.ChangesHost:
		return e.change(ctx, function, call)
	case function.Effect == funcs.RunsCommand && asked.Guarded:
		return nil, heldBack(call.Function)
	case function.Effect == funcs.RunsCommand:
		for name, v := range value.NewDict("timeout", 0, "runas", e.runAs).All() { // the caller's own time limit holds
			if v != "" && slices.Contains(function.Signature().Names(), value.Str(name)) && !function.Gives(value.Str(name), call.Args, call.Kwargs) {
				call.Kwargs.Set(name, v)
			}
		}
	}
	ctx, _ = shell.WatchExit(ctx) // a command that fails is the caller's business, and not that of a guard which has called it
	return e.Renderer.CallOwn(ctx, call)
}

func (e *exchange) change(ctx context.Context, function *funcs.Definition, call render.Call) (value.Value, error) {
	switch {
	case e.env == nil:
		return nil, fmt.Errorf("%s changes the node, which only a state, module.run or a call may do", call.Function)
	case e.isDryRun() || e.Host.View().Staged():
		return nil, heldBack(call.Function)
	}
	bound, err := function.Bind(call.Args, call.Kwargs)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", call.Function, err)
	}
	var answer value.Value
	definition := hostfunc.AsState(bound.(hostfunc.Changer), &answer)
	ran := e.runNested(ctx, &definition, call.Function, value.NewDict(), false)
	if ran.Status != report.OK && ran.Status != report.Changed {
		return nil, fmt.Errorf("%s: %s", call.Function, ran.Comment)
	}
	return answer, nil
}

// runState is __states__.
func (e *exchange) runState(ctx context.Context, call render.Call, test bool) (value.Value, error) {
	definition := e.States[call.Function]
	if definition == nil || e.env == nil {
		return nil, fmt.Errorf("%s is a state, which only another state may run", call.Function)
	}
	given, _ := call.Kwargs.Delete("name")
	name, err := arguments.Scalar(given)
	if err != nil || given == nil {
		return nil, fmt.Errorf("%s needs a name that is a text", call.Function)
	}
	asked, _ := call.Kwargs.Delete("test")
	onlyPlan := value.Truth(asked) || test && !e.isDryRun()
	ran := e.runNested(ctx, definition, name, call.Kwargs, onlyPlan)
	var result value.Value = ran.Status != report.Failed
	if (onlyPlan || e.isDryRun()) && ran.Changing() {
		result = nil
	}
	var changes value.Value = value.NewDict()
	if len(ran.Changes) > 0 {
		data, err := json.Marshal(ran.Changes)
		if err == nil {
			changes, err = codec.ParseJSON(call.Function, data)
		}
		if err != nil {
			return nil, err
		}
	}
	return value.NewDict("name", name, "result", result, "changes", changes, "comment", ran.Comment), nil
}

func (e *exchange) runNested(ctx context.Context, definition *state.Definition, name string, args *value.Dict, onlyPlan bool) report.State {
	outer := e.env.Chunk
	module, function, _ := strings.Cut(definition.Name, ".")
	chunk := &sls.Chunk{ID: outer.ID, SLS: outer.SLS, Module: module, Function: function, Name: name, Args: args, Pos: outer.Pos}
	e.secrets.noteHandedBack(e.Renderer, value.NewList(name, args))
	ran := e.env.RunState(ctx, definition, chunk, onlyPlan)
	e.changed = e.changed || !onlyPlan && (ran.Status == report.Changed || len(ran.Changes) > 0)
	if ran.Status == report.Unknown {
		e.unsure = "it runs " + definition.Name + ", whose outcome is not known"
	}
	return ran
}
