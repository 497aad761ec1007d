// Package test has the states that touch nothing: they report, assert, or stand in for others in a requisite.
package test

import (
	"context"
	"errors"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// Definitions lists the test functions.
func Definitions() []state.Definition {
	strict := state.Traits{Subject: state.Nothing, Kind: state.Elsewhere, SelfContained: true}
	lenient := strict
	lenient.IgnoresUnknown = true
	fixed := func(name, summary string, succeeds, changes bool) state.Definition {
		return state.Definition{Name: "test." + name, Summary: summary, Traits: lenient, Reach: state.Files,
			New: func() state.Function { return &outcome{succeeds: succeeds, changes: changes} }}
	}
	return []state.Definition{
		fixed("nop", "Does nothing.", true, false),
		fixed("succeed_without_changes", "Succeeds, and reports no change.", true, false),
		fixed("succeed_with_changes", "Succeeds, and reports a change.", true, true),
		fixed("fail_without_changes", "Fails, and reports no change.", false, false),
		fixed("fail_with_changes", "Fails, and reports a change.", false, true),
		{Name: "test.configurable_test_state", Traits: strict, Summary: "Ends as its arguments say.", Reach: state.Files,
			New:      func() state.Function { return &configurable{Changes: true, Result: true} },
			NoEffect: map[string]string{"allow_test_mode_failure": "A dry run always gives the result that the apply will."}},
		{Name: "test.show_notification", Traits: lenient, Summary: "Shows a text in the report.", Reach: state.Files,
			New: func() state.Function { return &notification{} }},
		{Name: "test.check_pillar", Traits: strict, Summary: "Fails unless pillar keys exist and have the given types.", Reach: state.Files,
			New:      func() state.Function { return &checkPillar{} },
			NoEffect: map[string]string{"verbose": "It only adds the keys that are in order to the comment."}},
	}
}

// lines is a text, which may be written as a list.
type lines string

func (l *lines) UnmarshalValue(v value.Value) error {
	var texts []string
	for _, item := range arguments.OneOrMany(v) {
		texts = append(texts, value.Str(item))
	}
	*l = lines(strings.Join(texts, "\n"))
	return nil
}

// reaction reports that a watched state changed.
type reaction struct{}

func (reaction) React(context.Context, *state.Env) (state.Plan, error) {
	return state.Plan{Comment: "Watch statement fired", Changes: report.Changes{"watch": "fired"}}, nil
}

type outcome struct {
	reaction
	Comment           lines `arg:"comment" doc:"The comment to report: a text, or a list of lines."`
	succeeds, changes bool
}

func (o *outcome) Plan(context.Context, *state.Env) (state.Plan, error) {
	plan := state.Plan{Comment: string(o.Comment)}
	if plan.Comment == "" {
		plan.Comment = map[bool]string{true: "Success!", false: "Failure!"}[o.succeeds]
	}
	if o.changes {
		plan.Changes = report.Changes{"testing": report.Changes{"old": "Unchanged", "new": "Something pretended to change"}}
	}
	switch {
	case o.succeeds:
	case o.changes:
		plan.Failure = plan.Comment
	default:
		return plan, errors.New(plan.Comment)
	}
	return plan, nil
}

type configurable struct {
	reaction
	Changes  bool     `arg:"changes" doc:"Whether to report a change."`
	Result   bool     `arg:"result" doc:"Whether to succeed."`
	Comment  lines    `arg:"comment" doc:"The comment to report: a text, or a list of lines."`
	Warnings []string `arg:"warnings" doc:"A warning to report, or a list of them."`
}

func (c *configurable) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	for _, warning := range c.Warnings {
		env.Warn(warning)
	}
	return (&outcome{Comment: c.Comment, succeeds: c.Result, changes: c.Changes}).Plan(ctx, env)
}

type notification struct {
	reaction
	Text lines `arg:"text,required" doc:"The text to show, or a list of lines."`
}

func (n *notification) Plan(context.Context, *state.Env) (state.Plan, error) {
	return state.Plan{Comment: string(n.Text)}, nil
}
