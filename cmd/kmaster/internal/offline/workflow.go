package offline

import (
	"context"
	"fmt"
	"time"

	"kmaster/internal/api/event"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/internal/salt/workflow"
	"kmaster/minion/call"
)

// CompileWorkflow compiles a workflow as a master does. It also checks each call against the functions that nodes have.
func CompileWorkflow(ctx context.Context, t *tree.Tree, request workflow.Request, cache *render.Cache) (*workflow.Workflow, error) {
	settings, err := top.ReadSettings(t, cache)
	if err != nil {
		return nil, err
	}
	request.Groups, request.CheckStep = settings.Groups, checkStep
	return workflow.Compile(ctx, t, request, cache)
}

func checkStep(step *workflow.Step) (err error) {
	switch {
	case step.Call != nil:
		_, err = call.New(step.Call.Function, step.Call.Args, step.Call.Kwargs)
	case step.Wait != nil:
		err = event.CheckGlob(step.Wait.Tag)
	}
	if err != nil {
		return &arguments.Error{Name: "name", Err: err}
	}
	return nil
}

// StepArguments returns what a step does, under the names of Salt's arguments, and with secrets masked.
func StepArguments(steps []workflow.Step, i int) *value.Dict {
	step, args := steps[i], value.NewDict()
	add := func(name string, v value.Value) {
		if value.Truth(v) {
			args.Set(name, v)
		}
	}
	if step.Name != step.ID {
		add("name", step.Name)
	}
	if nodes := step.Nodes; nodes != nil {
		add("tgt", nodes.Target)
		add("batch", nodes.Batch)
		if nodes.Percent > 0 {
			add("batch", fmt.Sprintf("%d%%", nodes.Percent))
		}
		add("subset", nodes.Subset)
		add("timeout", seconds(nodes.Timeout))
		if nodes.SkipOffline {
			args.Set("expect_minions", false)
		}
		add("allow_fail", nodes.AllowFail)
		add("fail_minions", value.Strings(nodes.FailMinions))
	}
	switch {
	case step.Apply != nil:
		add("sls", value.Strings(step.Apply.SLS))
		add("highstate", len(step.Apply.SLS) == 0)
		add("pillar", value.Strings(step.Apply.PublicSet()))
		add("test", step.Apply.DryRun)
	case step.Call != nil:
		add("arg", value.NewList(step.Call.Args...))
		add("kwarg", step.Call.Kwargs)
	case step.Wait != nil:
		add("id_list", value.Strings(step.Wait.IDs))
		add("event_id", step.Wait.Key)
		add("timeout", seconds(step.Wait.Timeout))
	default:
		args.Set("result", !step.Outcome.Failed)
		add("changes", step.Outcome.Changed)
		add("comment", step.Outcome.Comment)
	}
	for _, requisite := range step.Requisites.Named() {
		ids := value.NewList()
		for _, at := range requisite.Steps {
			ids.Items = append(ids.Items, StepLabel(steps, at))
		}
		add(requisite.Name, ids)
	}
	add("failhard", step.FailHard)
	add("parallel", step.Parallel)
	return args
}

// StepLabel returns a step's ID, with its name if that alone tells it from others.
func StepLabel(steps []workflow.Step, i int) string {
	for at, other := range steps {
		if at != i && other.ID == steps[i].ID && other.Name != steps[i].Name {
			return steps[i].ID + " (" + steps[i].Name + ")"
		}
	}
	return steps[i].ID
}

func seconds(d time.Duration) value.Value {
	if d%time.Second == 0 {
		return int(d / time.Second)
	}
	return d.Seconds()
}
