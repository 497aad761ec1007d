package pkg

import (
	"context"
	"regexp"
	"strings"
	"time"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/shell"
	"kmaster/minion/state"
)

// selection is the arguments that every function has.
type selection struct {
	Name        string      `arg:"name,required" doc:"The package, unless pkgs or sources is given."`
	Version     string      `arg:"version" doc:"Its version: exact, with wildcards, latest, or comparisons such as '>=1.2,<2'."`
	Pkgs        value.Value `arg:"pkgs" doc:"A list of packages, each a name or name: version."`
	IgnoreEpoch *bool       `arg:"ignore_epoch" doc:"Compare versions without their epoch; by default only if the wanted one has none."`
	running
}

// running is the arguments that say which package manager runs, and how.
type running struct {
	Provider    state.Provider    `arg:"provider" doc:"The package manager; by default the node's own."`
	LockTimeout time.Duration     `arg:"lock_timeout" doc:"Seconds to wait while another program holds the package manager's lock."`
	Env         shell.Environment `arg:"env" doc:"Variables for the package manager and the packages' scripts: a mapping, or a list of mappings."`
}

// want is one package that a state names.
type want struct {
	name    string
	version constraint
	file    *host.Content
}

// A name may not end in a dash, with which apt-get install removes a package.
var (
	validName    = regexp.MustCompile(`^[[:alnum:]]([\w.+-]*[\w+])?(:[a-z][\w-]*\w)?$`)
	validPattern = regexp.MustCompile(`^[[:alnum:]][\w.+*?:-]*$`)
)

// planner holds what one state plans against.
type planner struct {
	env       *state.Env
	manager   Manager
	provider  provider
	inventory inventory
	running   running
}

func (r running) planner(ctx context.Context, env *state.Env) (*planner, error) {
	manager, err := ChooseManager(env.Host.View, env.Renderer.Node().Grains, r.Provider)
	if err != nil {
		return nil, err
	}
	inv, err := currentInventory(ctx, env.Host.View, manager)
	return &planner{env, manager, manager.provider(env.DryRun), inv, r}, err
}

func (p *planner) session(live *host.Live) *session {
	return &session{live: live, dataDir: p.env.DataDir, lockTimeout: p.running.LockTimeout, variables: p.running.Env}
}

func (s selection) wants(p *planner, valid *regexp.Regexp) ([]want, error) {
	argument, entries := "name", [][2]string{{s.Name, s.Version}}
	if s.Pkgs != nil {
		argument = "pkgs"
		var err error
		entries, err = pairs(s.Pkgs)
		if err != nil {
			return nil, &arguments.Error{Name: argument, Err: err}
		}
	}
	wants := make([]want, len(entries))
	for i, entry := range entries {
		name := strings.TrimSpace(entry[0])
		if !valid.MatchString(name) {
			return nil, arguments.Invalid(argument, "%q is not the name of a package", name)
		}
		version, err := parseConstraint(entry[1], s.IgnoreEpoch, p.provider.compare)
		if err != nil && s.Pkgs == nil {
			argument = "version"
		}
		if err != nil {
			return nil, &arguments.Error{Name: argument, Err: err}
		}
		wants[i] = want{name: p.inventory.key(name), version: version}
	}
	return wants, nil
}

// pairs reads a list whose items are each a name, or a mapping from names to texts.
func pairs(list value.Value) ([][2]string, error) {
	var entries [][2]string
	for _, item := range arguments.OneOrMany(list) {
		mapping, ok := item.(*value.Dict)
		if !ok {
			if _, err := arguments.Scalar(item); err != nil {
				return nil, err
			}
			mapping = value.NewDict(item, nil)
		}
		for name, detail := range mapping.All() {
			text, err := arguments.Scalar(detail)
			if err != nil && detail != nil {
				return nil, err
			}
			entries = append(entries, [2]string{value.Str(name), text})
		}
	}
	return entries, nil
}

func names(wants []want) []string {
	all := make([]string, len(wants))
	for i, w := range wants {
		all[i] = w.name
	}
	return all
}
