// Package alias has the states that edit the mail aliases.
package alias

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// Definitions lists the alias functions.
func Definitions() []state.Definition {
	return []state.Definition{
		{Name: "alias.present", Summary: "Sets a mail alias, and runs newaliases if it is installed.", Reach: state.FilesAndSystem,
			New: func() state.Function { return &present{} }},
		{Name: "alias.absent", Summary: "Removes a mail alias, and runs newaliases if it is installed.", Reach: state.FilesAndSystem,
			New: func() state.Function { return &absent{} }},
	}
}

// entry is an alias, whose targets may continue on indented lines.
type entry struct {
	lines            []*edit.Line
	targets, comment string
}

var (
	entryForm   = regexp.MustCompile(`^([^\s:#]+)\s*:(.*)$`)
	commentForm = regexp.MustCompile(`\s+#[^"]*$`)
)

func find(text *edit.Text, name string) []*entry {
	var found []*entry
	var open *entry
	for _, line := range text.Lines {
		rest := line.Text
		if bare := strings.TrimSpace(rest); bare == "" || bare[0] == '#' {
			continue
		}
		if rest[0] != ' ' && rest[0] != '\t' {
			open = nil
			if parts := entryForm.FindStringSubmatch(rest); parts != nil && strings.EqualFold(parts[1], name) {
				open, rest = &entry{comment: commentForm.FindString(parts[2])}, parts[2]
				found = append(found, open)
			}
		}
		if open != nil {
			open.lines = append(open.lines, line)
			open.targets += commentForm.ReplaceAllString(rest, "")
		}
	}
	return found
}

func (e *entry) hasTargets(targets string) bool {
	return slices.EqualFunc(strings.Split(e.targets, ","), strings.Split(targets, ","), func(a, b string) bool {
		return strings.TrimSpace(a) == strings.TrimSpace(b)
	})
}

func update(env *state.Env, change func(*edit.Text)) (state.Plan, error) {
	path, err := edit.Configured(env, "aliases.file", "/etc/aliases")
	if err != nil {
		return state.Plan{}, err
	}
	plan, err := edit.File(env, path, func(text *edit.Text) error {
		change(text)
		return nil
	})
	plan.FollowUp = (len(plan.Changes) > 0 || env.FollowUpPending) && !env.Host.Staged() && tool.Require("newaliases") == nil
	if plan.FollowUp {
		if len(plan.Changes) == 0 {
			plan.Comment, plan.Changes = "Run newaliases for an earlier change", report.Changes{"newaliases": true}
		}
		env.Host.Act(host.Action{Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
			return host.Outcome{}, live.Must(ctx, process.Command{Argv: []string{"newaliases"}})
		}})
	}
	return plan, err
}

type absent struct {
	Name string `arg:"name" doc:"The local address."`
}

func (a *absent) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	return update(env, func(text *edit.Text) {
		for _, e := range find(text, strings.TrimSpace(a.Name)) {
			edit.Drop(e.lines)
		}
	})
}

type present struct {
	absent
	Target []string `arg:"target,required" doc:"Where its mail goes, or a list of such."`
}

func (p *present) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	name, targets := strings.TrimSpace(p.Name), strings.TrimSpace(strings.Join(p.Target, ", "))
	switch err := cmp.Or(edit.Word("name", name), edit.Operand("target", targets)); {
	case err != nil:
		return state.Plan{}, err
	case strings.Contains(name, ":"):
		return state.Plan{}, arguments.Invalid("name", "an alias must not hold a colon")
	case commentForm.MatchString(" " + targets):
		return state.Plan{}, arguments.Invalid("target", "a target with # must be in double quotes")
	}
	return update(env, func(text *edit.Text) {
		found := find(text, name)
		if len(found) == 0 {
			text.Append(name + ": " + targets)
			return
		}
		if first := found[0]; !first.hasTargets(targets) {
			first.lines[0].Text = name + ": " + targets + first.comment
			edit.Drop(first.lines[1:])
		}
		for _, repeated := range found[1:] {
			edit.Drop(repeated.lines)
		}
	})
}
