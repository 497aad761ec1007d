package rabbitmq

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strconv"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/state"
)

type policy struct {
	Name, Pattern string
	ApplyTo       string `json:"apply-to"`
	Definition    definition
	Priority      int
}

// definition is the JSON object of a policy.
type definition string

// UnmarshalJSON implements json.Unmarshaler. Some versions list the object, and others a text that holds it.
func (d *definition) UnmarshalJSON(data []byte) error {
	if *d = definition(data); data[0] == '"' {
		return json.Unmarshal(data, (*string)(d))
	}
	return nil
}

// UnmarshalValue implements arguments.Unmarshaler.
func (d *definition) UnmarshalValue(v value.Value) (err error) {
	text, isText := value.AsString(v)
	if !isText {
		text, err = codec.JSON(v, codec.JSONOptions{})
	}
	if *d = definition(text); err != nil || len(d.fields()) == 0 {
		return errors.New("want a mapping, or a JSON object, that is not empty")
	}
	return nil
}

func (d *definition) fields() (fields map[string]any) {
	if json.Unmarshal([]byte(*d), &fields) != nil {
		return nil
	}
	return fields
}

func policiesKey(vhost string) key { return key{"policies", vhost} }

func (b broker) policies(ctx context.Context, vhost string) ([]policy, error) {
	return list[policy](ctx, b, policiesKey(vhost), "list_policies", "--vhost", vhost)
}

type policyAbsent struct {
	Name  string `arg:"name" doc:"The policy."`
	Vhost string `arg:"vhost" doc:"Its virtual host."`
	client
}

func (a *policyAbsent) check() error {
	return cmp.Or(edit.Operand("name", a.Name), edit.Operand("vhost", a.Vhost))
}

func (a *policyAbsent) find(ctx context.Context, b broker) (found *policy, others []policy, err error) {
	if exists, err := b.hasVhost(ctx, a.Vhost); !exists {
		return nil, nil, err
	}
	all, err := b.policies(ctx, a.Vhost)
	found, others = find(all, func(p policy) bool { return p.Name == a.Name })
	return found, others, err
}

func (a *policyAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return a.plan(env, a.check(), func(b broker) (state.Plan, error) {
		found, others, err := a.find(ctx, b)
		if found == nil {
			return state.Plan{Comment: "There is no policy " + a.Name + " in " + a.Vhost, Unsure: env.MayCreate("it")}, err
		}
		act(env, host.Facts{policiesKey(a.Vhost): others}, b.command("clear_policy", "--vhost", a.Vhost, a.Name))
		return state.Plan{Comment: "Delete the policy " + a.Name + " in " + a.Vhost, Changes: oldAndNew(a.Name, "")}, nil
	})
}

type policyPresent struct {
	policyAbsent
	Pattern    string     `arg:"pattern,required" doc:"A regular expression for the names that it applies to."`
	Definition definition `arg:"definition,required" doc:"What it sets, as a mapping or as JSON."`
	Priority   int        `arg:"priority" doc:"Of the policies that match, the one with the highest applies."`
	ApplyTo    string     `arg:"apply_to" doc:"Such as queues or exchanges. A new policy applies to all."`
}

func (p *policyPresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return p.plan(env, cmp.Or(p.check(), edit.OneLine("pattern", p.Pattern)), func(b broker) (state.Plan, error) {
		old, others, err := p.find(ctx, b)
		if err == nil && old == nil {
			err = b.requireVhost(ctx, p.Vhost)
		}
		if err != nil {
			return state.Plan{}, err
		}
		after, what := policy{p.Name, p.Pattern, cmp.Or(p.ApplyTo, "all"), p.Definition, p.Priority}, "policy "+p.Name+" in "+p.Vhost
		plan := state.Plan{Comment: "Add the " + what, Changes: oldAndNew(map[string]any{}, p.Name), Unsure: env.MayCreate("it")}
		if old != nil {
			after.ApplyTo = cmp.Or(p.ApplyTo, old.ApplyTo)
			if reflect.DeepEqual(old.describe(), after.describe()) {
				return state.Plan{Comment: "The " + what + " is as declared"}, nil
			}
			plan = state.Plan{Comment: "Change the " + what, Changes: oldAndNew(old.describe(), after.describe())}
		}
		act(env, host.Facts{policiesKey(p.Vhost): append(others, after)}, b.command("set_policy", "--vhost", p.Vhost,
			"--priority="+strconv.Itoa(p.Priority), "--apply-to="+after.ApplyTo, "--", p.Name, p.Pattern, string(p.Definition)))
		return plan, nil
	})
}

// describe returns a policy's settings, with the definition's keys in order.
func (p *policy) describe() map[string]any {
	text, _ := json.Marshal(p.Definition.fields()) // they were JSON
	return map[string]any{"pattern": p.Pattern, "apply_to": p.ApplyTo, "definition": string(text), "priority": strconv.Itoa(p.Priority)}
}
