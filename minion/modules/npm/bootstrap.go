package npm

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
)

type bootstrap struct {
	Name string `arg:"name" doc:"The folder with the project's package.json."`
	User string `arg:"user" doc:"The user who runs npm."`
}

func (b *bootstrap) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	view := env.Host.View
	dir, err := files.Absolute("name", b.Name)
	if err != nil {
		return state.Plan{}, err
	}
	text, err := view.ReadFile(dir + "/package.json")
	if err != nil {
		return state.Plan{}, err
	}
	var project dependencies
	if err := json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &project); err != nil {
		return state.Plan{}, fmt.Errorf("%s/package.json: %w", dir, err)
	}
	f, err := find(ctx, view, dir, b.User, nil)
	if err != nil {
		return state.Plan{}, err
	}
	lacks := false
	for name, wanted := range project.Plain {
		lacks = lacks || !parseSpec(name+"@"+wanted).admits(f.version(view, name))
	}
	plan, done := state.Plan{Comment: "Install the project's dependencies", Input: new(host.Text(text))}, report.Changes{b.Name: "Bootstrapped"}
	switch {
	case lacks:
		plan.Changes = done
	case env.Drift || env.Rechecking || f.isCurrent(view, project):
		return state.Plan{Comment: "The project's dependencies are installed"}, nil
	default:
		plan.Unsure = "only npm can tell whether the project's files call for other packages"
	}
	env.Host.Act(f.action([]string{"install"}, nil, func(added, gone []string, _ bool) host.Outcome {
		if len(added)+len(gone) == 0 {
			return host.Outcome{Unchanged: true, Changes: report.Changes{}, Comment: "npm changed no package"}
		}
		return host.Outcome{Changes: done}
	}))
	return tool.OrUnsure(plan, f.requireNPM(ctx, view))
}

// isCurrent reports whether the lock file is for these dependencies, and npm has installed all that it lists.
func (f folder) isCurrent(view host.View, wanted dependencies) bool {
	project := path.Dir(f.path)
	have, haveErr := readLock(view, f.path+"/.package-lock.json")
	locked, lockErr := readLock(view, project+"/npm-shrinkwrap.json")
	if host.IsMissing(lockErr) {
		locked, lockErr = readLock(view, project+"/package-lock.json")
	}
	if haveErr != nil || lockErr != nil {
		return false
	}
	for at, one := range locked {
		own, has := have[at]
		if at != "" && (has || !one.IsOptional) && (own.Version != one.Version || own.Resolved != one.Resolved || !exists(view, path.Join(project, at))) {
			return false
		}
	}
	root, has := locked[""]
	return has && maps.Equal(root.Plain, wanted.Plain) && maps.Equal(root.Development, wanted.Development) && maps.Equal(root.Optional, wanted.Optional)
}

// dependencies is what a package.json asks for.
type dependencies struct {
	Plain       map[string]string `json:"dependencies"`
	Development map[string]string `json:"devDependencies"`
	Optional    map[string]string `json:"optionalDependencies"`
}

// lockEntry is a package in a lock file.
type lockEntry struct {
	Version    string `json:"version"`
	Resolved   string `json:"resolved"`
	IsOptional bool   `json:"optional"`
	dependencies
}

// readLock returns the entries by their folders.
func readLock(view host.View, name string) (map[string]lockEntry, error) {
	var lock struct {
		Packages map[string]lockEntry `json:"packages"`
	}
	text, err := view.ReadFile(name)
	if err == nil {
		err = json.Unmarshal([]byte(text), &lock)
	}
	return lock.Packages, err
}
