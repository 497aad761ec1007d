// Package cron has the states that manage users' crontabs, in the format that Salt writes.
package cron

import (
	"cmp"
	"context"
	"os"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// Definitions lists the cron functions.
func Definitions() []state.Definition {
	const found = "The job is found by its identifier or its command alone."
	root := owner{User: "root"}
	strict := state.Traits{Subject: state.CronEntry, PrivateText: true} // a crontab is its user's alone
	lenient := strict
	lenient.IgnoresUnknown = true
	ofFile := lenient
	ofFile.Roles = map[string]state.Role{"name": state.InputURL}
	return []state.Definition{
		{Name: "cron.present", Traits: strict, Summary: "Adds or updates a job in a user's crontab.", New: func() state.Function {
			return &present{identity: identity{owner: root}, Minute: "*", Hour: "*", DayMonth: "*", Month: "*", DayWeek: "*"}
		}},
		{Name: "cron.absent", Traits: lenient, Summary: "Removes a job from a user's crontab.",
			New: func() state.Function { return &absent{identity: identity{owner: root}} },
			NoEffect: map[string]string{
				"minute": found, "hour": found, "daymonth": found, "month": found, "dayweek": found, "comment": found, "commented": found,
			}},
		{Name: "cron.env_present", Traits: strict, Summary: "Sets a variable in a user's crontab.",
			New: func() state.Function { return &envPresent{envAbsent: envAbsent{owner: root}} }},
		{Name: "cron.env_absent", Traits: strict, Summary: "Removes a variable from a user's crontab.",
			New: func() state.Function { return &envAbsent{owner: root} }},
		{Name: "cron.file", Traits: ofFile, Summary: "Replaces a user's whole crontab.",
			New: func() state.Function { return &file{owner: root, Replace: true} },
			Unsupported: []string{
				"backup=", "verify_ssl=True", "use_etag=False", "source_hash_sig", "signed_by_any", "signed_by_all", "keyring", "gnupghome",
			}},
	}
}

// owner is the argument that picks a crontab.
type owner struct {
	User string `arg:"user" doc:"Whose crontab it is."`
}

// tabKey is the key of the fact that predicts a user's crontab.
type tabKey string

// update proposes what change makes of the crontab. subject is what the changes name.
func (o owner) update(ctx context.Context, env *state.Env, subject string, change func(old string) string) (state.Plan, error) {
	if err := edit.Word("user", o.User); err != nil {
		return state.Plan{}, err
	}
	account, unborn, err := tool.Account(ctx, env, o.User)
	if err == nil {
		err = tool.Require("crontab")
	}
	if err != nil {
		return state.Plan{}, err
	}
	argv := []string{"crontab", "-u", account.Name}
	if account.UID == os.Geteuid() {
		argv = []string{"crontab"} // some refuse -u to all but root
	}
	old, predicted := host.Fact[string](env.Host.View, tabKey(account.Name))
	if !predicted && !unborn {
		old, err = read(ctx, env, argv)
		if err != nil {
			return state.Plan{}, err
		}
	}
	updated := change(old)
	if updated == old {
		return state.Plan{Comment: "The crontab of " + o.User + " is in the correct state"}, nil
	}
	install := tool.Action(process.Command{Argv: append(argv, "-"), Stdin: updated})
	install.Predict = func(facts host.Facts) { facts.Assume(tabKey(account.Name), updated) }
	env.Host.Act(install)
	env.QuotesPrivate()
	before := host.Text(old)
	diff, err := files.Diff("crontab", &before, host.Text(updated))
	return state.Plan{Comment: "Update the crontab of " + o.User, Changes: report.Changes{o.User: subject, "diff": diff}}, err
}

// editTab is update for a change to the managed lines.
func (o owner) editTab(ctx context.Context, env *state.Env, subject string, change func(*tab)) (state.Plan, error) {
	var notText error
	plan, err := o.update(ctx, env, subject, func(old string) string {
		notText = files.CheckText("the crontab of "+o.User, old)
		if notText != nil {
			return old
		}
		t := parse(old)
		change(t)
		return t.String()
	})
	return plan, cmp.Or(notText, err)
}

// prune is editTab for a removal, which a user who does not exist has no need of.
func (o owner) prune(ctx context.Context, env *state.Env, subject string, change func(*tab)) (state.Plan, error) {
	if err := edit.Word("user", o.User); err != nil {
		return state.Plan{}, err
	}
	if _, _, absence := tool.Account(ctx, env, o.User); host.IsMissing(absence) {
		return state.Plan{Comment: "There is no user " + o.User}, nil
	}
	return o.editTab(ctx, env, subject, change)
}

func read(ctx context.Context, env *state.Env, argv []string) (string, error) {
	result, err := tool.Query(ctx, env, process.Command{Argv: append(argv, "-l")})
	if err != nil || (result.Code == 1 && strings.Contains(result.Stderr, "no crontab for")) {
		return "", err
	}
	text := result.Stdout
	// Some crontab programs list the three lines that they add on each install.
	if parts := strings.SplitN(text, "\n", 4); len(parts) == 4 && strings.HasPrefix(text, "# DO NOT EDIT THIS FILE - edit the master") {
		text = parts[3]
	}
	return text, result.Err("crontab")
}
