package gem

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/tool"
)

// caller is ruby, as the execution functions name its arguments.
type caller struct {
	Ruby   string `arg:"ruby"`
	User   string `arg:"runas"`
	GemBin string `arg:"gem_bin"`
}

func (c caller) program(ctx context.Context, env *hostfunc.Env) (tool.Program, error) {
	return ruby{Ruby: c.Ruby, GemBin: c.GemBin, User: c.User}.program(ctx, env.Host.View())
}

func (c caller) output(ctx context.Context, env *hostfunc.Env, argument string) (string, error) {
	gem, err := c.program(ctx, env)
	if err != nil {
		return "", err
	}
	return gem.Output(ctx, env.Host.View(), argument)
}

func texts(all []string) value.Value {
	items := make([]value.Value, len(all))
	for i, text := range all {
		items[i] = tool.WithoutCredentials(text)
	}
	return value.NewList(items...)
}

type listFunc struct {
	Pattern string `arg:"prefix"`
	caller
}

// Read takes the prefix for a pattern that may match anywhere, as gem does.
func (f *listFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	pattern, err := regexp.Compile("(?i)" + f.Pattern)
	if err != nil {
		return nil, err
	}
	gem, err := f.program(ctx, env)
	if err != nil {
		return nil, err
	}
	all, err := list(ctx, env.Host.View(), gem)
	versions := value.NewDict()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if pattern.MatchString(name) {
			versions.Set(name, texts(all[name]))
		}
	}
	return versions, err
}

type listUpgradesFunc struct{ caller }

var outdatedLine = regexp.MustCompile(`(\S+) \(\S+ < (\S+)\)`)

func (f *listUpgradesFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	output, err := f.output(ctx, env, "outdated")
	newest := value.NewDict()
	for _, found := range outdatedLine.FindAllStringSubmatch(output, -1) {
		newest.Set(found[1], found[2])
	}
	return newest, err
}

type sourcesFunc struct{ caller }

func (f *sourcesFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	gem, err := f.program(ctx, env)
	if err != nil {
		return nil, err
	}
	all, err := sources(ctx, env.Host.View(), gem)
	return texts(all), err
}

type versionFunc struct{ caller }

func (f *versionFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	output, err := f.output(ctx, env, "--version")
	return strings.TrimSpace(output), err
}
