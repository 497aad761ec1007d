package converge

import (
	"context"
	"slices"
	"strings"

	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/python/pymodule"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/modules"
	"kmaster/minion/python"
	"kmaster/minion/store"
	"kmaster/minion/system/grains"
)

// customGrains is what the tree's _grains say.
type customGrains struct {
	values   *value.Dict
	warnings diag.List
}

// WithCustomGrains adds the tree's custom grains to the job's, for a caller that has yet to compile the pillar.
// Otherwise a run does so by itself.
func (job Job) WithCustomGrains(ctx context.Context) (Job, error) {
	job.custom = &customGrains{}
	if len(pymodule.ReadFolder(job.States, pymodule.Grains)) > 0 {
		machine, err := host.New(job.Root, nil)
		if err != nil {
			return job, err
		}
		functions := hostfunc.NewNode(modules.Functions(), machine, hostfunc.Run{Grains: job.Grains, DataDir: store.Dir(job.DataDir), DryRun: job.Mode.IsDry()})
		renderer, session := job.NewRenderer(ctx, machine, functions)
		defer session.Close()
		renderer.SetTest(job.Mode.IsDry())
		if job.custom, err = askForGrains(ctx, session); err != nil {
			return job, err
		}
		job.custom.warnings = append(job.custom.warnings, session.Warnings()...)
	}
	_, err := job.replaceKeptGrains(job.custom.values, job.Grains)
	return job, err
}

func askForGrains(ctx context.Context, session *python.Session) (*customGrains, error) {
	values, err := session.Grains(ctx)
	custom := &customGrains{values: values}
	for _, name := range grains.Fixed {
		if values.Has(name) {
			values.Delete(name)
			custom.warnings = append(custom.warnings, diag.At(diag.Pos{}, "the custom grain %s is left out, since a node cannot choose it", name))
		}
	}
	return custom, err
}

// addCustomGrains gives them to the job and its renderer. An apply also keeps them, for the master.
func (job Job) addCustomGrains(ctx context.Context, session *python.Session) (warnings diag.List, err error) {
	custom := job.custom
	if job.Compile != nil && len(pymodule.ReadFolder(job.States, pymodule.Grains)) == 0 {
		return nil, nil // a call may have no tree, and keeps those of the last apply
	}
	if custom == nil {
		if custom, err = askForGrains(ctx, session); err != nil {
			return nil, err
		}
	}
	kept, err := job.replaceKeptGrains(custom.values, job.Grains, session.Renderer.Node().Grains)
	if err != nil || kept.Len()+custom.values.Len() == 0 {
		return custom.warnings, err
	}
	warnings = slices.Clone(custom.warnings)
	if unseen := slices.DeleteFunc(custom.values.Keys(), kept.Has); len(unseen) > 0 && job.Authority != nil && !job.Mode.IsPartial() {
		warnings = append(warnings, diag.At(diag.Pos{}, "the top file and the pillar see a custom grain only after an apply has collected it; these are new: %.200s",
			strings.Join(value.Texts(value.NewList(unseen...)), ", ")))
	}
	if job.Mode != engine.Apply || value.Equal(kept.Copy(), custom.values.Copy()) {
		return warnings, nil
	}
	if _, err = wire.EncodeGrains(job.Grains); err == nil { // or no master would take the node's grains again
		err = job.grainFiles().Keep(custom.values)
	}
	if err != nil {
		warnings = append(warnings, diag.At(diag.Pos{}, "the custom grains cannot be kept for the master: %w", err))
	}
	return warnings, nil
}

// replaceKeptGrains puts new custom grains in place of those of the last apply, which it returns.
func (job Job) replaceKeptGrains(custom *value.Dict, targets ...*value.Dict) (*value.Dict, error) {
	files := job.grainFiles()
	kept, err := files.Kept()
	if err != nil || kept.Len()+custom.Len() == 0 {
		return kept, err
	}
	files.Custom = custom.Copy()
	all, err := files.Load(value.Str(job.Grains.Get("id")))
	if err != nil {
		return nil, err
	}
	for _, target := range targets {
		for _, key := range slices.Concat(kept.Keys(), custom.Keys()) {
			if v, has := all.Lookup(key); has {
				target.Set(key, value.DeepCopy(v))
			} else {
				target.Delete(key)
			}
		}
	}
	return kept, nil
}

// reloadGrains collects all grains again.
func (job Job) reloadGrains(ctx context.Context, session *python.Session) (*value.Dict, error) {
	custom, err := askForGrains(ctx, session)
	if err != nil {
		return nil, err
	}
	files := job.grainFiles()
	files.Custom = custom.values.Copy()
	return files.Load(value.Str(job.Grains.Get("id")))
}
