// Package pkgrepo has the states that configure the repositories of apt and dnf.
package pkgrepo

import (
	"context"
	"maps"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/modules/pkg"
	"kmaster/minion/state"
)

// Definitions lists the pkgrepo functions.
func Definitions() []state.Definition {
	noEffect := map[string]string{
		"aptkey":        "apt-key is never run: a key goes to the signed-by path, or else to trusted.gpg.d.",
		"strict_config": "A section or a setting that a file repeats is never an error.",
		"gpgautoimport": "It is for zypper.",
	}
	// Formulas give both functions the same arguments.
	noEffectWhenAbsent := maps.Clone(noEffect)
	for _, name := range []string{
		"humanname", "baseurl", "mirrorlist", "enabled", "gpgcheck", "repo_gpgcheck", "gpgkey", "sslverify", "sslcacert",
		"file", "keyserver", "key_url", "clean_file", "comments", "ppa_auth",
	} {
		noEffectWhenAbsent[name] = "The repository is found by its name, in whichever file it is."
	}
	return []state.Definition{
		{
			Name: "pkgrepo.managed", Traits: state.Traits{IgnoresUnknown: true}, Reach: state.FilesAndSystem,
			Summary:     "Configures a repository. With dnf, every further argument is a setting, such as baseurl or gpgcheck.",
			New:         func() state.Function { return &managed{Refresh: true} },
			Unsupported: []string{"copr", "consolidate=False", "basedir", "repo"}, NoEffect: noEffect,
		},
		{
			Name: "pkgrepo.absent", Traits: state.Traits{IgnoresUnknown: true}, Reach: state.FilesAndSystem, Summary: "Removes a repository.",
			New:         func() state.Function { return &absent{Refresh: true} },
			Unsupported: []string{"copr", "basedir", "keydir"}, NoEffect: noEffectWhenAbsent,
		},
	}
}

// edited is what a state has proposed for one package manager.
type edited struct {
	changes report.Changes
	unsure  string
	site    string // the repository that a refresh must reach, if any
}

type named struct {
	Name     string         `arg:"name,required" doc:"For apt, a line of sources.list; for dnf, the repository's ID."`
	Provider state.Provider `arg:"provider" doc:"The package manager; by default the node's own."`
}

// plan runs the planner for the node's package manager. As in Salt, only apt's lists are refreshed at once.
func (n named) plan(env *state.Env, refresh bool, settled, changing string, apt, dnf func() (edited, error)) (state.Plan, error) {
	manager, err := pkg.ChooseManager(env.Host.View, env.Renderer.Node().Grains, n.Provider)
	if err != nil {
		return state.Plan{}, err
	}
	edit := apt
	if manager == pkg.DNF {
		edit, refresh = dnf, false
	}
	result, err := edit()
	if err != nil {
		return state.Plan{}, err
	}
	changes := result.changes
	plan := state.Plan{Comment: settled, Unsure: result.unsure, FollowUp: refresh && !env.Host.Staged() && (len(changes) > 0 || env.FollowUpPending)}
	if len(changes) > 0 {
		changes["repo"] = withoutCredentials(n.Name)
		plan.Comment, plan.Changes = changing, changes
	} else if plan.FollowUp {
		plan.Comment, plan.Changes = "Refresh the package lists for an earlier change", report.Changes{"refresh": true}
	}
	if plan.FollowUp {
		err = manager.Refresh(env, func(complaint string) bool { return result.site != "" && strings.Contains(complaint, result.site+"/") })
	}
	return plan, err
}

type managed struct {
	named
	Enabled   *bool  `arg:"enabled" doc:"Whether the repository is used; it is by default."`
	Disabled  *bool  `arg:"disabled" doc:"The opposite of enabled."`
	HumanName string `arg:"humanname" doc:"For dnf, the description."`
	File      string `arg:"file" doc:"The file for a repository that is in none yet."`
	Refresh   bool   `arg:"refresh,refresh_db" doc:"For apt, try the repository before a change, and refresh the package lists after it."`
	aptArguments

	Comments         []string `arg:"comments" doc:"Comments to write with the repository."`
	KeyHash          string   `arg:"key_hash" doc:"The checksum of the file at key_url or gpgkey, such as sha256=HEX."`
	AllowInsecureKey bool     `arg:"allow_insecure_key" doc:"Accept a key that comes over plain HTTP with neither keyid nor key_hash to check it."`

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
		return state.Plan{}, arguments.Invalid("disabled", "give enabled or disabled, not both")
	}
	return m.plan(env, m.Refresh, "The repository is configured", "Configure the repository",
		func() (edited, error) { return m.forApt(ctx, env) }, func() (edited, error) { return m.forDNF(ctx, env) })
}

func (m *managed) enabled() bool {
	return (m.Enabled == nil || *m.Enabled) && (m.Disabled == nil || !*m.Disabled)
}

type absent struct {
	named
	PPA     string `arg:"ppa" doc:"For apt, a Launchpad archive as owner/name, in place of name."`
	KeyID   keyIDs `arg:"keyid" doc:"For apt, keys to take out of trusted.gpg and trusted.gpg.d along with the repository."`
	Refresh bool   `arg:"refresh,refresh_db" doc:"For apt, refresh the package lists after a change."`

	KeyIDFromPPA bool `arg:"keyid_ppa" doc:"Take the archive's key out of trusted.gpg and trusted.gpg.d too."`
}

func (a *absent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return a.plan(env, a.Refresh, "The repository is not configured", "Remove the repository",
		func() (edited, error) { return a.forApt(ctx, env) }, func() (edited, error) { return a.forDNF(env) })
}
