// Package timezone has the state that sets the system's time zone.
package timezone

import (
	"context"
	"path"
	"regexp"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// Definitions lists the timezone functions.
func Definitions() []state.Definition {
	return []state.Definition{{
		Name: "timezone.system", Summary: "Sets the system's time zone.", Reach: state.Files,
		New: func() state.Function { return &system{UTC: true} },
	}}
}

const (
	zones     = "/usr/share/zoneinfo"
	localtime = "/etc/localtime"
	zoneName  = "/etc/timezone" // Debian's, which is kept up only where it exists
	adjtime   = "/etc/adjtime"
)

type system struct {
	Name string `arg:"name" doc:"The zone, such as Europe/Paris."`
	UTC  bool   `arg:"utc" doc:"Record that the hardware clock keeps UTC; False leaves that as it is."`
}

var validName = regexp.MustCompile(`^\w[\w+-]*(/[\w+-]+)*$`)

func (s *system) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	name := strings.TrimSpace(s.Name)
	if !validName.MatchString(name) {
		return state.Plan{}, arguments.Invalid("name", "%q is not the name of a time zone", s.Name)
	}
	plan := state.Plan{Comment: "The time zone is " + name, Changes: report.Changes{}}
	current, err := isCurrent(env, name)
	if err == nil && !current {
		plan.Comment, plan.Changes["timezone"] = "Set the time zone to "+name, name
		err = set(env, name)
	}
	if err != nil || !s.UTC {
		return plan, err
	}
	clock, err := edit.File(env, adjtime, func(text *edit.Text) error {
		if len(text.Lines) > 2 && strings.TrimSpace(text.Lines[2].Text) == "LOCAL" {
			text.Lines[2].Text = "UTC"
		}
		return nil
	})
	if len(clock.Changes) > 0 {
		plan.Changes["utc"] = true
		env.Note("Record that the hardware clock keeps UTC")
	}
	return plan, err
}

// isCurrent compares rules and not names, since a zone has several.
func isCurrent(env *state.Env, name string) (bool, error) {
	wanted, err := env.Host.Open(path.Join(zones, name))
	if host.IsMissing(err) {
		if _, err := env.Host.Stat(zones); !env.Host.Staged() || !host.IsMissing(err) {
			return false, state.Missing("there is no time zone %s in %s", name, zones)
		}
		env.Note("The name cannot be checked, as the staging root has no %s", zones)
		link, _ := env.Host.Lstat(localtime) // what is not a link has no target
		return link.Target == path.Join(zones, name), nil
	} else if err != nil {
		return false, err
	}
	current, err := env.Host.Open(localtime)
	if host.IsMissing(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return wanted.Equal(current)
}

func set(env *state.Env, name string) error {
	if err := files.MakeParents(env, localtime, false, files.Owner{}, state.Mode{}); err != nil {
		return err
	}
	if _, err := env.Host.Stat(zoneName); err == nil {
		if _, err := files.Put(env, files.Spec{Path: zoneName}, host.Text(name+"\n")); err != nil {
			return err
		}
	}
	return env.Host.Propose(host.MakeLink{Path: localtime, Target: path.Join(zones, name), Owner: host.NoOwner})
}
