// Package kmod holds the state and execution functions for kernel modules.
package kmod

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// bootList has Salt's name, so that a node that Salt has managed needs no change.
const bootList = "/etc/modules-load.d/salt_managed.conf"

// Definitions lists the package's functions.
func Definitions() []state.Definition {
	return []state.Definition{{
		Name: "kmod.present", Summary: "Loads kernel modules, unless they are built in.", Reach: state.FilesAndSystem,
		New: func() state.Function { return &present{} },
	}, {
		Name: "kmod.absent", Summary: "Unloads kernel modules.", Reach: state.FilesAndSystem,
		New: func() state.Function { return &absent{Comment: true} },
	}}
}

const stagedNote = "The running kernel is left alone in a staging root"

// selection is the arguments that name modules.
type selection struct {
	Name string   `arg:"name,required" doc:"The module, unless mods is given."`
	Mods []string `arg:"mods" doc:"Several modules."`
}

func (s selection) modules() ([]string, error) {
	modules, argument := s.Mods, "mods"
	if modules == nil {
		modules, argument = []string{s.Name}, "name"
	}
	for _, module := range modules {
		if !validName.MatchString(module) {
			return nil, arguments.Invalid(argument, "%q is not the name of a kernel module", module)
		}
	}
	return modules, nil
}

type present struct {
	selection
	Persist bool `arg:"persist" doc:"Load them at every boot too."`
}

// The keys of the facts that predict one module, and any module.
type (
	loadedKey  string
	awaitedKey struct{}
)

// Awaited reports whether a dry run has left out loading a module, which may bring kernel parameters.
func Awaited(view host.View) bool {
	awaited, _ := host.Fact[bool](view, awaitedKey{})
	return awaited
}

var validName = regexp.MustCompile(`^\w[\w-]*$`)

// canonical spells a module's name as the kernel does.
func canonical(name string) string { return strings.ReplaceAll(name, "-", "_") }

func (p *present) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	modules, err := p.modules()
	if err != nil {
		return state.Plan{}, err
	}
	changes := report.Changes{}
	for _, module := range modules {
		loads, err := planLoad(ctx, env, module)
		var edited report.Changes
		if err == nil && p.Persist {
			edited, err = listForBoot(env, module)
		}
		switch {
		case err != nil:
			return state.Plan{}, err
		case loads:
			changes[module] = "loaded"
		case len(edited) > 0:
			changes[module] = "loaded at boot"
		}
	}
	if len(changes) == 0 {
		return state.Plan{Comment: "Present: " + strings.Join(modules, ", ")}, nil
	}
	return state.Plan{Comment: "Load " + strings.Join(slices.Sorted(maps.Keys(changes)), ", "), Changes: changes}, nil
}

func listForBoot(env *state.Env, module string) (report.Changes, error) {
	return edit.Lines(env, files.Spec{Path: bootList, MakeDirs: true}, func(text *edit.Text) error {
		if !slices.ContainsFunc(text.Lines, func(line *edit.Line) bool { return canonical(strings.TrimSpace(line.Text)) == canonical(module) }) {
			text.Append(module)
		}
		return nil
	})
}

func planLoad(ctx context.Context, env *state.Env, module string) (bool, error) {
	if env.Host.Staged() {
		env.Note(stagedNote)
		return false, nil
	}
	if present, err := inKernel(env.Host.View, canonical(module)); present || err != nil {
		return false, err
	}
	_, unloadedEarlier := host.Fact[bool](env.Host.View, loadedKey(canonical(module)))
	result, err := env.Host.Query(ctx, dryRunCommand(module))
	switch {
	case errors.Is(err, exec.ErrNotFound) && env.Host.HasUnknownEffects(host.PackageContents):
	case errors.Is(err, exec.ErrNotFound):
		return false, state.Missing("cannot load %s: modprobe is not installed", module)
	case err != nil:
		return false, err
	case result.Code != 0:
		return false, state.Missing("cannot load %s: %v", module, result.Err("modprobe"))
	case strings.TrimSpace(result.Stdout) == "" && !unloadedEarlier:
		return false, nil
	}
	env.Host.Act(host.Action{
		Predict: func(facts host.Facts) {
			facts.Assume(loadedKey(canonical(module)), true)
			facts.Assume(awaitedKey{}, true)
		},
		Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
			err := load(ctx, live, module)
			return host.Outcome{Unchanged: err != nil}, err
		},
	})
	return true, nil
}

// dryRunCommand prints what modprobe would do: nothing for a module, or an alias of one, that is there.
func dryRunCommand(module string) process.Command {
	return process.Command{Argv: []string{"modprobe", "--dry-run", "--verbose", "--", module}}
}

func load(ctx context.Context, live *host.Live, module string) error {
	if err := live.Must(ctx, process.Command{Argv: []string{"modprobe", "--", module}}); err != nil {
		return err
	}
	// A rule such as `install NAME /bin/true` makes modprobe succeed and load nothing.
	result, err := live.Query(ctx, dryRunCommand(module))
	if left := strings.TrimSpace(result.Stdout); err == nil && left != "" {
		return fmt.Errorf("%s is still not loaded; modprobe runs: %s", module, left)
	}
	return err
}

// features are what some built-in modules show of themselves on a kernel that comes with no list of them.
var features = map[string]string{"br_netfilter": "/proc/sys/net/bridge"}

// inKernel reports whether a module is loaded or built in.
func inKernel(view host.View, module string) (bool, error) {
	if loaded, known := host.Fact[bool](view, loadedKey(module)); known {
		return loaded, nil
	}
	for _, sign := range []string{"/sys/module/" + module, features[module]} {
		if _, err := view.Stat(sign); err == nil {
			return true, nil
		}
	}
	release, err := view.ReadFile("/proc/sys/kernel/osrelease")
	if err != nil {
		return false, err
	}
	builtIn, err := view.ReadFile(path.Join("/lib/modules", strings.TrimSpace(release), "modules.builtin"))
	if host.IsMissing(err) {
		return false, nil
	}
	return strings.Contains(canonical(builtIn), "/"+module+".ko\n"), err
}
