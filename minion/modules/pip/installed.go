package pip

import (
	"cmp"
	"context"
	"errors"
	"path"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
)

type installed struct {
	Name     string      `arg:"name" doc:"The package, with any versions, or its URL or path. It is ignored beside pkgs, requirements or editable."`
	Packages packageList `arg:"pkgs" doc:"Several packages, to install in one run of pip."`
	Editable commaList   `arg:"editable" doc:"Folders or repositories to install in editable mode."`
	location
	PipBin string `arg:"pip_bin" doc:"An old name of bin_env."`
	shared
	Upgrade         bool      `arg:"upgrade" doc:"Keep the packages at the newest versions that fit."`
	ForceReinstall  bool      `arg:"force_reinstall" doc:"Install them again on every run."`
	IgnoreInstalled bool      `arg:"ignore_installed" doc:"Install them over what is there on every run."`
	Target          string    `arg:"target" doc:"A folder to install into."`
	Source          string    `arg:"source" doc:"The folder for the clones of editable packages."`
	ExistsAction    string    `arg:"exists_action" doc:"What to do with a path that exists: s, i, w or b."`
	CacheDir        string    `arg:"cache_dir,download_cache" doc:"The folder of pip's cache."`
	NoCache         bool      `arg:"no_cache_dir" doc:"Use no cache."`
	InstallOptions  commaList `arg:"install_options" doc:"Arguments of setup.py install, for a pip that has --install-option."`
	GlobalOptions   commaList `arg:"global_options" doc:"Arguments of setup.py, for a pip that has --global-option."`
}

// packageList is a list of requirements, each a text or a mapping of a name to its versions.
type packageList []string

// UnmarshalValue implements arguments.Unmarshaler.
func (l *packageList) UnmarshalValue(v value.Value) error {
	items, isList := value.AsSequence(v)
	if !isList {
		return errors.New("want a list")
	}
	*l = packageList{}
	for _, item := range items {
		if entry, isMapping := item.(*value.Dict); isMapping && entry.Len() == 1 {
			name, versions := entry.At(0)
			item = value.Str(name) + " " + value.Str(versions)
		}
		text, err := arguments.Scalar(item)
		if err != nil {
			return err
		}
		*l = append(*l, text)
	}
	return nil
}

// Kind implements state.Classified. An upgrade is left out of a check for drift, which so still finds a missing package.
func (i *installed) Kind() state.Kind {
	if i.ForceReinstall || i.IgnoreInstalled {
		return state.Acts
	}
	return state.Describes
}

func (i *installed) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	n, err := i.installation(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	return tool.OrUnsure(n.plan(ctx, env))
}

func (i *installed) installation(ctx context.Context, env *state.Env) (*installation, error) {
	n := &installation{upgrade: i.Upgrade, reinstall: i.ForceReinstall || i.IgnoreInstalled, report: installedChanges}
	argument, given := "pkgs", []string(i.Packages)
	switch {
	case len(i.Requirements)+len(i.Editable) > 0:
		if len(given) > 0 {
			env.Warn("pkgs is ignored beside requirements or editable, as in Salt")
		}
		argument, given = "editable", i.Editable
	case given == nil:
		argument, given = "name", []string{i.Name}
	}
	if _, err := parseAll(argument, given, "/"); err != nil { // before the host is needed
		return nil, err
	}
	at := i.location
	at.BinEnv = cmp.Or(at.BinEnv, i.PipBin)
	var err error
	if n.python, err = at.find(ctx, env.Host.View, i.Variables); err != nil {
		return nil, err
	}
	if n.target = cmp.Or(i.Target, i.ExtraArguments.valueOf("--target", "-t")); n.target != "" && !path.IsAbs(n.target) {
		n.target = path.Join(n.pip.Dir, n.target)
	}
	if n.named, err = parseAll(argument, given, n.pip.Dir); err != nil {
		return nil, err
	}
	if n.files, err = readRequirements(ctx, env, i.Requirements, n.pip.Dir, i.User); err != nil {
		return nil, &arguments.Error{Name: "requirements", Err: err}
	}
	var own commandLine
	own.flag("--force-reinstall", i.ForceReinstall)
	own.flag("--ignore-installed", i.IgnoreInstalled)
	own.flag("--no-cache-dir", i.NoCache)
	own.option("--target", i.Target)
	own.option("--src", i.Source)
	own.option("--cache-dir", i.CacheDir)
	own.option("--install-option", i.InstallOptions...)
	own.option("--global-option", i.GlobalOptions...)
	return n, i.configure(n, own, i.ExistsAction)
}

func installedChanges(added, _ []string) report.Changes {
	changes := report.Changes{}
	for _, name := range added {
		changes[name] = "Installed"
	}
	return changes
}
