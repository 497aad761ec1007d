package gem

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
)

type installed struct {
	Name string `arg:"name" doc:"The gem."`
	ruby
	Version     string `arg:"version" doc:"A version, or a requirement such as '~> 1.2' or '>= 1, < 2'."`
	RDoc        bool   `arg:"rdoc" doc:"Also make its HTML documentation."`
	RI          bool   `arg:"ri" doc:"Also make its documentation for ri."`
	PreReleases bool   `arg:"pre_releases" doc:"Also take pre-releases."`
	Proxy       string `arg:"proxy" doc:"The URL of a proxy."`
	Source      string `arg:"source" doc:"The URL of a further server of gems."`
}

func (i *installed) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if err := cmp.Or(edit.Word("name", i.Name), edit.OneLine("version", i.Version)); err != nil {
		return state.Plan{}, err
	}
	gem, err := i.program(ctx, env.Host.View)
	has := false
	if err == nil {
		has, err = i.isInstalled(ctx, env.Host.View, gem)
	}
	unsure, shown := unforeseen(env, gem, i.Name), strings.TrimSpace(i.Name+" "+i.Version)
	if err != nil || has {
		return tool.OrUnsure(state.Plan{Comment: "The gem " + shown + " is installed", Unsure: unsure}, err)
	}
	if i.Proxy != "" { // it may hold a password, and other users can see a command line
		gem.Env = append(gem.Env, "http_proxy="+i.Proxy, "https_proxy="+i.Proxy)
	}
	change(env, gem, i.Name, host.PackageContents, i.arguments()...)
	if env.UnknownEffects != "" {
		unsure = env.UnknownEffects + " may install it"
	}
	return state.Plan{Comment: "Install the gem " + shown, Changes: report.Changes{i.Name: "Installed"}, Unsure: unsure}, nil
}

// isInstalled leaves a requirement to gem, unless it is the very text of a version.
func (i *installed) isInstalled(ctx context.Context, view host.View, gem tool.Program) (bool, error) {
	all, err := list(ctx, view, gem)
	versions := all[i.Name]
	if err != nil || versions == nil || i.Version == "" ||
		slices.ContainsFunc(versions, func(printed string) bool { return slices.Contains(strings.Fields(printed), i.Version) }) {
		return versions != nil, err
	}
	result, err := gem.Ask(ctx, view, "list", "--local", "--installed", "--exact", i.Name, "--version="+i.Version)
	if answer := strings.TrimSpace(result.Stdout); err != nil || answer == "true" || answer == "false" {
		return answer == "true", err
	}
	return false, result.Err("gem")
}

func (i *installed) arguments() []string {
	args := []string{"install", i.Name, "--no-document"}
	switch {
	case i.RDoc && i.RI:
		args = append(args, "--document=rdoc,ri")
	case i.RDoc:
		args = append(args, "--document=rdoc")
	case i.RI:
		args = append(args, "--document=ri")
	}
	if i.Version != "" {
		args = append(args, "--version="+i.Version)
	}
	if i.PreReleases {
		args = append(args, "--prerelease")
	}
	if i.Source != "" {
		args = append(args, "--source="+i.Source)
	}
	return args
}
