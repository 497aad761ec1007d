package pip

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path"
	"regexp"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
)

type virtualEnv struct {
	Name           string    `arg:"name" doc:"The environment's absolute path."`
	Program        string    `arg:"venv_bin" doc:"The program that makes it, or venv for Python's own module; by default the pillar's venv_bin, or else virtualenv if that is installed."`
	Python         string    `arg:"python" doc:"The interpreter of a new environment."`
	SystemPackages *bool     `arg:"system_site_packages" doc:"Whether it also has the system's packages."`
	Clear          bool      `arg:"clear" doc:"Make it anew on every run."`
	SearchDirs     commaList `arg:"extra_search_dir" doc:"For virtualenv, folders with the wheels of pip and setuptools."`
	NeverDownload  bool      `arg:"never_download" doc:"For virtualenv, download neither of those."`
	Prompt         string    `arg:"prompt" doc:"The shell's prompt in a new environment."`
	Symlinks       bool      `arg:"symlinks" doc:"Link to the interpreter, rather than copy it."`
	User           string    `arg:"user,runas" doc:"The user who makes it, and runs pip."`
	Dir            string    `arg:"cwd" doc:"The folder that pip runs in; by default the environment."`
	Packages       commaList `arg:"pip_pkgs" doc:"Packages to install in it."`
	shared
	Upgrade         bool   `arg:"pip_upgrade" doc:"Keep the packages at the newest versions that fit."`
	IgnoreInstalled bool   `arg:"pip_ignore_installed" doc:"Install them over what is there on every run."`
	ExistsAction    string `arg:"pip_exists_action" doc:"What pip does with a path that exists: s, i, w or b."`
	CacheDir        string `arg:"pip_cache_dir,pip_download_cache" doc:"The folder of pip's cache."`
	NoCache         bool   `arg:"pip_no_cache_dir" doc:"Use no cache."`
}

// Kind implements state.Classified.
func (v *virtualEnv) Kind() state.Kind {
	if v.Clear || v.IgnoreInstalled {
		return state.Acts
	}
	return state.Describes
}

// madeKey is the key of the fact that a dry run has left out the making of an environment.
type madeKey string

func (v *virtualEnv) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	folder, err := files.Absolute("name", v.Name)
	if err != nil {
		return state.Plan{}, err
	}
	n, err := v.installation(ctx, env, folder)
	if err != nil {
		return state.Plan{}, err
	}
	_, predicted := host.Fact[bool](env.Host.View, madeKey(folder))
	exists := isEnvironment(env.Host.View, folder)
	switch {
	case !exists && !predicted, v.Clear && !env.Drift:
		return v.create(ctx, env, folder, exists, n)
	case predicted && len(n.all()) > 0:
		return state.Plan{Comment: "Install what it lacks", Unsure: "an earlier state is still to make the environment"}, nil
	}
	plan := state.Plan{Comment: "The virtual environment exists"}
	v.checkPython(env, folder)
	if plan.Changes, err = v.setSystemPackages(env, folder); len(plan.Changes) > 0 {
		plan.Comment = "Set whether it has the system's packages"
	}
	if len(n.all()) > 0 {
		plan.Next = func(ctx context.Context, env *state.Env) (state.Plan, error) { return tool.OrUnsure(n.plan(ctx, env)) }
		if len(plan.Changes) == 0 && err == nil {
			return plan.Next(ctx, env)
		}
	}
	return plan, err
}

// isEnvironment also asks for the activation script, which is written last: a failed attempt leaves an interpreter without pip.
func isEnvironment(view host.View, folder string) bool {
	_, noPython := view.Stat(folder + "/bin/python")
	_, unfinished := firstFile(view, folder+"/bin/activate", folder+"/conda-meta/history")
	return noPython == nil && unfinished == nil
}

func (v *virtualEnv) installation(ctx context.Context, env *state.Env, folder string) (n *installation, err error) {
	n = &installation{upgrade: v.Upgrade, reinstall: v.IgnoreInstalled, whole: true, report: environmentChanges}
	n.python = newPython(folder+"/bin/python", v.User, append([]string{"VIRTUAL_ENV=" + folder}, v.Variables...))
	if n.pip.Dir = path.Clean(cmp.Or(v.Dir, folder)); n.pip.Dir != folder {
		if _, err := workingFolder(ctx, env.Host.View, n.pip.Dir, v.User); err != nil {
			return nil, err
		}
	}
	if n.named, err = parseAll("pip_pkgs", v.Packages, n.pip.Dir); err != nil {
		return nil, err
	}
	if n.files, err = readRequirements(ctx, env, v.Requirements, n.pip.Dir, v.User); err != nil {
		return nil, &arguments.Error{Name: "requirements", Err: err}
	}
	var own commandLine
	own.flag("--ignore-installed", v.IgnoreInstalled)
	own.flag("--no-cache-dir", v.NoCache)
	own.option("--cache-dir", v.CacheDir)
	return n, v.configure(n, own, v.ExistsAction)
}

func environmentChanges(added, gone []string) report.Changes {
	if len(added)+len(gone) == 0 {
		return report.Changes{}
	}
	return report.Changes{"packages": map[string]any{"new": tool.List(added), "old": tool.List(gone)}}
}

func (v *virtualEnv) create(ctx context.Context, env *state.Env, folder string, exists bool, n *installation) (state.Plan, error) {
	maker, err := v.maker(ctx, env, exists)
	if err == nil && v.User != "" {
		_, err = accounts.LookupUser(ctx, env.Host.View, v.User)
	}
	if err != nil {
		return state.Plan{}, err
	}
	env.Host.Act(host.Action{
		UnknownEffects: host.PackageContents,
		Predict: func(facts host.Facts) {
			facts.Assume(madeKey(folder), true)
			facts.Assume(clearedKey(folder+"/bin/"), true)
		},
		Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
			if err := maker.Change(ctx, live, folder); err != nil {
				return host.Outcome{Changes: report.Changes{}}, err
			}
			return host.Outcome{}, nil
		},
	})
	plan := state.Plan{Comment: "Make the virtual environment", Changes: report.Changes{"new": folder}}
	if exists {
		plan.Comment = "Clear the virtual environment"
	}
	if wanted := n.all(); len(wanted) > 0 {
		plan.Comment, plan.Input = plan.Comment+", and install "+listed(wanted), new(host.Text(n.files.text))
		n.report = func(added, gone []string) report.Changes {
			changes := environmentChanges(added, gone)
			changes["new"] = folder
			return changes
		}
		plan.Changes = n.report(texts(wanted), nil)
		install := n.action(wanted)
		run := install.Run
		install.Run = func(ctx context.Context, live *host.Live) (host.Outcome, error) {
			outcome, err := run(ctx, live)
			outcome.Comment = "" // the environment is new, whatever pip has found
			return outcome, err
		}
		env.Host.Act(install)
	}
	return plan, nil
}

// maker returns the program that makes the environment. It clears no folder that is not one, since all in it would be lost.
func (v *virtualEnv) maker(ctx context.Context, env *state.Env, exists bool) (tool.Program, error) {
	inPillar, _ := value.AsString(env.Renderer.Node().Pillar.Get("venv_bin"))
	usual := "virtualenv"
	if tool.Require(usual) != nil && len(v.SearchDirs) == 0 {
		usual = "venv"
	}
	program := cmp.Or(v.Program, inPillar, usual)
	args := commandLine{program}
	switch isModule := strings.Contains(path.Base(program), "venv"); {
	case isModule && len(v.SearchDirs) > 0:
		return tool.Program{}, arguments.Invalid("extra_search_dir", "only virtualenv has it, and not %s", program)
	case program == "venv":
		args = commandLine{cmp.Or(v.Python, "python3"), "-m", "venv"}
	case isModule && v.Python != "":
		return tool.Program{}, arguments.Invalid("python", "%s cannot choose a Python; set venv_bin to venv or virtualenv", program)
	case !isModule:
		args.option("--python", v.Python)
		args.option("--extra-search-dir", v.SearchDirs...)
		args.flag("--never-download", v.NeverDownload)
	}
	args.option("--prompt", v.Prompt)
	args.flag("--symlinks", v.Symlinks)
	args.flag("--clear", v.Clear && exists)
	args.flag("--system-site-packages", v.SystemPackages != nil && *v.SystemPackages)
	for _, needed := range []string{args[0], v.Python} {
		if err := v.require(ctx, env.Host.View, needed); err != nil {
			return tool.Program{}, err
		}
	}
	return tool.Program{Argv: args, User: v.User, Env: v.Variables}, nil
}

// require fails unless a program is installed, perhaps only on the user's own PATH.
func (v *virtualEnv) require(ctx context.Context, view host.View, program string) error {
	if _, err := exec.LookPath(program); err == nil || program == "" || path.IsAbs(program) && view.Pending(program) {
		return nil
	}
	_, err := tool.Program{Argv: []string{program}, User: v.User, Env: v.Variables}.Ask(ctx, view, "--version")
	if err != nil {
		return state.Missing("the program %s is not installed", program)
	}
	return nil
}

var (
	systemPackages = regexp.MustCompile(`(?mi)^(include-system-site-packages\s*=\s*)\w+`)
	numberedPython = regexp.MustCompile(`^python\d+\.\d+$`)
)

// setSystemPackages edits the setting of an environment that exists, if the state gives it.
func (v *virtualEnv) setSystemPackages(env *state.Env, folder string) (report.Changes, error) {
	if v.SystemPackages == nil {
		return nil, nil
	}
	return files.Edit(env, files.Spec{Path: folder + "/pyvenv.cfg"}, func(text string) (string, error) {
		return systemPackages.ReplaceAllString(text, fmt.Sprint("${1}", *v.SystemPackages)), nil
	})
}

// checkPython warns of an environment that was made with another release of Python. Making it anew would lose its packages.
func (v *virtualEnv) checkPython(env *state.Env, folder string) {
	wanted, err := exec.LookPath(v.Python)
	if err != nil || env.Rechecking {
		return
	}
	wanted, _ = env.Host.Resolve(wanted) // on a fault it has no number
	own, _ := env.Host.Resolve(folder + "/bin/python")
	if wanted, own = path.Base(wanted), path.Base(own); wanted != own && numberedPython.MatchString(wanted) && numberedPython.MatchString(own) {
		env.Warn(fmt.Sprintf("%s has %s, and not %s; remove it to have it made anew", folder, own, wanted))
	}
}
