package npm

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/shell"
	"kmaster/minion/kit/tool"
)

type listFunc struct {
	Package   string            `arg:"pkg"`
	Dir       string            `arg:"dir"`
	User      string            `arg:"runas"`
	Variables shell.Environment `arg:"env"`
	Depth     *int              `arg:"depth"`
}

// listed is a package in the answer of npm list.
type listed struct {
	Version      string            `json:"version"`
	Resolved     string            `json:"resolved"`
	Dependencies map[string]listed `json:"dependencies"`
}

func (l listed) dependencies() *value.Dict {
	all := value.NewDict()
	for _, name := range slices.Sorted(maps.Keys(l.Dependencies)) {
		one, described := l.Dependencies[name], value.NewDict()
		if one.Version != "" {
			described.Set("version", one.Version)
		}
		if one.Resolved != "" {
			described.Set("resolved", tool.WithoutCredentials(one.Resolved))
		}
		if len(one.Dependencies) > 0 {
			described.Set("dependencies", one.dependencies())
		}
		all.Set(name, described)
	}
	return all
}

func (f *listFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	view := env.Host.View()
	found, err := find(ctx, view, f.Dir, f.User, f.Variables)
	if err != nil || !exists(view, found.path) {
		return value.NewDict(), err
	}
	args := append([]string{"list", "--json", "--silent"}, found.scope...)
	if f.Depth != nil {
		args = append(args, "--depth="+strconv.Itoa(*f.Depth))
	}
	if f.Package != "" {
		args = append(args, "--", f.Package)
	}
	result, err := found.npm.Ask(ctx, view, args...)
	if err != nil {
		return nil, err
	}
	var root listed
	if err := json.Unmarshal([]byte(result.Stdout), &root); err != nil { // the exit code also tells of a package that is missing
		_, failure := result.Whole("npm")
		return nil, cmp.Or(failure, err)
	}
	return root.dependencies(), nil
}
