// Package pkgrepo has the states that configure the repositories of apt and dnf.
package pkgrepo

import (
	"context"

	"kmaster/internal/report"
	"kmaster/internal/value"
	"kmaster/minion/state"
	"kmaster/minion/states/pkg"
)

// Definitions lists the pkgrepo functions.
func Definitions() []state.Definition {
	return []state.Definition{
		{
			Name: "pkgrepo.managed", Reach: state.FilesAndSystem,
			Summary:     "Configures a repository. With dnf, every further argument is a setting, such as baseurl or gpgcheck.",
			New:         func() state.Function { return &managed{Refresh: true, AllowInsecureKey: true} },
			Unsupported: []string{"copr", "consolidate=False", "ppa_auth", "basedir"}, Ignored: []string{"aptkey", "comments", "strict_config"},
		},
		{
			Name: "pkgrepo.absent", Reach: state.FilesAndSystem, Summary: "Removes a repository.",
			New:         func() state.Function { return &absent{Refresh: true} },
			Unsupported: []string{"copr", "ppa_auth", "basedir"},
			// Formulas give both functions the same arguments.
			Ignored: []string{
				"humanname", "baseurl", "mirrorlist", "enabled", "gpgcheck", "repo_gpgcheck", "gpgkey", "sslverify", "sslcacert",
				"file", "keyserver", "key_url", "aptkey", "clean_file", "keyid_ppa",
			},
		},
	}
}

type named struct {
	Name     string         `arg:"name,required" doc:"For apt, a line of sources.list; for dnf, the repository's ID."`
	Provider state.Provider `arg:"provider" doc:"The package manager; by default the node's own."`
}

// plan runs the planner for the node's package manager. As in Salt, only apt's lists are refreshed at once.
func (n named) plan(env *state.Env, refresh bool, settled, changing string, apt, dnf func() (report.Changes, error)) (state.Plan, error) {
	manager, err := pkg.ChooseManager(env.Host.View, env.Renderer.Node().Grains, n.Provider)
	if err != nil {
		return state.Plan{}, err
	}
	edit := apt
	if manager == pkg.DNF {
		edit, refresh = dnf, false
	}
	changes, err := edit()
	if err != nil {
		return state.Plan{}, err
	}
	plan := state.Plan{Comment: settled, FollowUp: refresh && !env.Host.Staged() && (len(changes) > 0 || env.FollowUpOwed)}
	if len(changes) > 0 {
		changes["repo"] = withoutCredentials(n.Name)
		plan.Comment, plan.Changes = changing, changes
	} else if plan.FollowUp {
		plan.Comment, plan.Changes = "Refresh the package lists for an earlier change", report.Changes{"refresh": true}
	}
	if plan.FollowUp {
		err = manager.Refresh(env)
	}
	return plan, err
}

type managed struct {
	named
	Enabled   *bool  `arg:"enabled" doc:"Whether the repository is used; it is by default."`
	Disabled  *bool  `arg:"disabled" doc:"The opposite of enabled."`
	HumanName string `arg:"humanname" doc:"For dnf, the description."`
	File      string `arg:"file" doc:"The file for a repository that is in none yet."`
	Refresh   bool   `arg:"refresh,refresh_db" doc:"For apt, refresh the package lists after a change."`
	aptArguments

	AllowInsecureKey bool `arg:"allow_insecure_key" doc:"Accept a key_url that starts with http://."`

	settings *value.Dict
}

// TakeExtra implements state.ExtraTaker.
func (m *managed) TakeExtra(extra *value.Dict) bool {
	m.settings = extra
	_, isLine := parseEntry(m.Name)
	return !isLine
}

func (m *managed) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if m.Enabled != nil && m.Disabled != nil {
		return state.Plan{}, state.Invalid("disabled", "give enabled or disabled, not both")
	}
	return m.plan(env, m.Refresh, "The repository is configured", "Configure the repository",
		func() (report.Changes, error) { return m.forApt(ctx, env) }, func() (report.Changes, error) { return m.forDNF(env) })
}

func (m *managed) enabled() bool {
	return (m.Enabled == nil || *m.Enabled) && (m.Disabled == nil || !*m.Disabled)
}

type absent struct {
	named
	PPA     string `arg:"ppa" doc:"For apt, a Launchpad archive as owner/name, in place of name."`
	KeyID   string `arg:"keyid" doc:"A key that Salt would delete with apt-key; it is left in place."`
	Refresh bool   `arg:"refresh,refresh_db" doc:"For apt, refresh the package lists after a change."`
}

func (a *absent) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	plan, err := a.plan(env, a.Refresh, "The repository is not configured", "Remove the repository",
		func() (report.Changes, error) { return a.forApt(env) }, func() (report.Changes, error) { return a.forDNF(env) })
	if len(plan.Changes) > 0 && a.KeyID != "" {
		env.Note("The key %s is left in place", a.KeyID)
	}
	return plan, err
}
