package python

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/python/pymodule"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// Catalog returns the session's States, with those functions of the chunks that Python has in their place or beside them.
func (s *Session) Catalog(chunks []*sls.Chunk) state.Catalog {
	var added state.Catalog
	var asked map[string]bool
	for _, chunk := range chunks {
		name := chunk.FunctionName()
		if asked[name] || s.States[name] != nil && s.moduleOf(pymodule.States, name, true) == nil {
			continue
		}
		if asked == nil {
			added, asked = maps.Clone(s.States), map[string]bool{}
		}
		asked[name] = true
		answer, err := s.find(pymodule.States, name, s.States[name] != nil)
		if err != nil { // the state meets it again in its turn, unless an earlier one has installed Python
			answer = &found{By: report.ByTree, Reacts: s.modulesIn(pymodule.States).Has(chunk.Module + ".mod_watch")}
		}
		if answer != nil && answer.By != "" {
			added[name] = s.define(name, answer)
		}
	}
	if added == nil {
		return s.States
	}
	return added
}

func (s *Session) define(name string, answer *found) *state.Definition {
	return &state.Definition{
		Name: name, Traits: state.Traits{InPython: true, RanBy: answer.By, RunsCommand: true},
		New: func() state.Function {
			plain := pythonState{session: s}
			switch {
			case answer.Reacts && answer.TakesTimeout:
				return &timedReactor{reactor: reactor{plain}}
			case answer.Reacts:
				return &reactor{plain}
			case answer.TakesTimeout:
				return &timedState{pythonState: plain}
			}
			return &plain
		},
	}
}

// The engine tells by a function's type whether it reacts, and whether timeout is its own argument.
type (
	pythonState struct {
		Name    string `arg:"name"`
		session *Session
	}
	reactor    struct{ pythonState }
	timedState struct {
		pythonState
		Timeout value.Value `arg:"timeout"`
	}
	timedReactor struct {
		reactor
		Timeout value.Value `arg:"timeout"`
	}
)

func (p *pythonState) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return p.plan(ctx, env, false)
}

func (r *reactor) React(ctx context.Context, env *state.Env) (state.Plan, error) {
	return r.plan(ctx, env, true)
}

// plan cannot separate looking from changing, as a state in Go does. So an apply runs the function as one action, and
// a dry run runs it with __opts__['test'] set.
func (p *pythonState) plan(ctx context.Context, env *state.Env, reacts bool) (state.Plan, error) {
	switch {
	case env.Rechecking: // the function has looked for itself
		return state.Plan{}, nil
	case p.session.isDryRun():
		return p.predict(ctx, env, reacts)
	}
	env.Host.Act(host.Action{UnknownEffects: host.CommandEffects, Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
		e := p.session.newExchange(env)
		ran, err := e.callState(ctx, reacts)
		if err != nil {
			return host.Outcome{Unchanged: !e.changed}, err
		}
		outcome := host.Outcome{Comment: ran.comment, Changes: ran.changes, Unchanged: len(ran.changes) == 0}
		if ran.result == false {
			return outcome, errors.New(ran.failure())
		}
		return outcome, nil
	}})
	return state.Plan{}, nil
}

func (p *pythonState) predict(ctx context.Context, env *state.Env, reacts bool) (state.Plan, error) {
	e := p.session.newExchange(env)
	ran, err := e.callState(ctx, reacts)
	plan := state.Plan{Comment: ran.comment, Changes: ran.changes, Unsure: e.unsure}
	changes := err == nil && (len(ran.changes) > 0 || ran.result == nil)
	raised, isException := errors.AsType[*failure](err)
	switch earlier := cmp.Or(env.UnknownEffects, env.PendingRequisite); {
	case isException && raised.Held && env.Drift:
		return state.Plan{}, state.Skip("It cannot be checked without changing the node: " + raised.Message)
	case isException && raised.Held:
		plan.Unsure, plan.Comment, changes = "it was stopped before it could change the node", raised.Message, true
	case err != nil && (earlier == "" || ctx.Err() != nil):
		return state.Plan{}, err
	case err != nil:
		plan.Unsure, plan.Comment, changes = "it fails without "+earlier, err.Error(), true
	case ran.result == false && earlier == "":
		plan.Failure = ran.failure()
	case ran.result == false:
		plan.Unsure, changes = "it fails without "+earlier, true
	case !changes && earlier != "":
		plan.Unsure = "Python does not see " + earlier
	}
	if changes {
		env.Host.Act(host.Action{UnknownEffects: host.CommandEffects})
	}
	return plan, nil
}

// stateResult is what a state function has returned.
type stateResult struct {
	result  value.Value // true, false or nil
	comment string
	changes report.Changes
}

func (r stateResult) failure() string { return cmp.Or(r.comment, "it returned a result of False") }

func (e *exchange) callState(ctx context.Context, reacts bool) (stateResult, error) {
	chunk := e.env.Chunk
	low := value.NewDict("name", chunk.Name, "state", chunk.Module, "fun", chunk.Function, "__id__", chunk.ID, "__sls__", chunk.SLS, "__env__", "base")
	low.Update(chunk.Args)
	if user := low.Get("runas"); user != nil {
		e.runAs = value.Str(user)
	}
	asked, err := request("state", chunk.FunctionName(), nil, low)
	if err != nil {
		return stateResult{}, err
	}
	asked.Reacts, asked.Umask = reacts, uint32(e.env.Umask)
	if chunk.Sensitive { // its arguments may be made from a secret
		e.Renderer.CountSecretRead()
	}
	reply, err := e.ask(ctx, asked)
	if err != nil && e.child == nil {
		return stateResult{}, fmt.Errorf("%s needs Python, and %w", chunk.FunctionName(), err)
	} else if err != nil {
		return stateResult{}, err
	}
	returned, err := decodeAs[*value.Dict](reply.Value)
	if err != nil {
		return stateResult{}, err
	}
	for _, warning := range value.Texts(returned.Get("warnings")) {
		e.warn("%s: %s", chunk.FunctionName(), warning)
	}
	ran := stateResult{result: returned.Get("result"), comment: e.child.inUsersTerms(strings.TrimSpace(value.Str(returned.Get("comment"))))}
	ran.changes, err = reportable(returned.Get("changes"))
	return ran, err
}

// reportable returns nil for no changes.
func reportable(changes value.Value) (report.Changes, error) {
	if !value.Truth(changes) {
		return nil, nil
	}
	finite := value.MapScalars(changes, func(v value.Value) value.Value {
		if number, ok := v.(float64); ok && (math.IsInf(number, 0) || math.IsNaN(number)) {
			return value.Str(v)
		}
		return v
	})
	text, err := codec.JSON(finite, codec.JSONOptions{})
	var plain map[string]any
	if err == nil {
		err = json.Unmarshal([]byte(text), &plain)
	}
	return plain, err
}

// commonArguments lists what the engine or the compiler has carried out, and what Salt adds for its own use.
func commonArguments() []string {
	common := engine.CommonArguments()
	names := slices.Concat(common.Keywords, slices.Collect(maps.Keys(common.NoEffect)), []string{"__id__", "__sls__", "__env__", "saltenv"})
	for _, argument := range arguments.Of(common.Arguments) {
		names = append(names, argument.Name)
	}
	// Salt hands these to a function that takes any keyword.
	return slices.DeleteFunc(names, func(name string) bool { return name == "name" || name == "timeout" || name == "show_changes" })
}
