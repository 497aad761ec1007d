package converge

import (
	"context"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/minion/host"
	"kmaster/minion/modules"
	"kmaster/minion/preview"
	"kmaster/minion/state"
)

// Stage is a staging.Func: a dry run against a host with no files.
func Stage(ctx context.Context, renderer *render.Renderer, chunks []*sls.Chunk) preview.Node {
	node := stageOn(ctx, host.Blank(), renderer, chunks)
	preview.Review(ctx, renderer, node.States)
	return node
}

func stageOn(ctx context.Context, blank *host.Host, renderer *render.Renderer, chunks []*sls.Chunk) preview.Node {
	catalog := modules.Catalog()
	mask := mask{value.MaskOf(renderer.Node().Pillar)}
	node := preview.Node{At: func(path string) (preview.Entry, error) {
		resolved, err := blank.View().Resolve(path)
		if err != nil {
			return preview.Entry{}, err
		}
		return entryAt(blank.View(), resolved)
	}}
	node.Entry = func(path string) (preview.Entry, error) { return entryAt(blank.View(), path) }
	node.Next = func(ctx context.Context, renderer *render.Renderer, chunks []*sls.Chunk) preview.Node {
		return stageOn(ctx, blank, renderer, chunks)
	}
	standInReads := renderer.StandInReads()
	result := engine.Run(ctx, chunks, engine.Options{
		Functions: catalog, Host: blank, Renderer: renderer, Mode: engine.Preview,
		Trace: func(trace engine.Trace) {
			needsValue := excuseStandIn(renderer, &trace, renderer.StandInReads() > standInReads)
			standInReads = renderer.StandInReads()
			for _, fault := range []*diag.Problem{trace.Fault, trace.Refusal} {
				if fault != nil {
					fault.Message = mask.Text(fault.Message)
				}
			}
			for i, fault := range trace.Faults {
				trace.Faults[i].Message = mask.Text(fault.Message)
			}
			hides, shows := diffChoice(trace.Chunk)
			node.States = append(node.States, preview.State{
				Chunk: trace.Chunk, NeedsValue: needsValue, Supported: catalog[trace.Chunk.FunctionName()] != nil,
				Fault: trace.Fault, Refusal: trace.Refusal, Sensitive: trace.Sensitive, HidesDiff: hides, ShowsDiff: shows,
				Writes: written(blank.View(), trace.Steps), Reactors: trace.Reactors, Faults: trace.Faults, Targets: trace.Targets,
			})
		},
	})
	mask.node(&result.Node)
	node.Warnings = result.Warnings
	return node
}

// diffChoice reads show_changes. A value that fails the state hides its arguments, as it may have been meant to.
func diffChoice(chunk *sls.Chunk) (hides, shows bool) {
	show, given := state.ShowsChanges(chunk.Args)
	shows = given && show
	return !shows && (chunk.Args.Get("show_changes") != nil || chunk.Args.Get("show_diff") != nil), shows
}

// written describes the paths that a state's steps touched, as that state has left them.
func written(view host.View, steps []host.Step) []preview.Entry {
	var entries []preview.Entry
	seen := map[string]bool{}
	for _, step := range steps {
		for _, path := range host.PathsOf(step) {
			if seen[path] {
				continue
			}
			seen[path] = true
			entry, err := entryAt(view, path)
			if err != nil {
				entry = preview.Entry{Path: path, Kind: preview.Removed}
			}
			entries = append(entries, entry)
		}
	}
	return entries
}

func entryAt(view host.View, path string) (preview.Entry, error) {
	info, err := view.Lstat(path)
	entry := preview.Entry{Path: path, Kind: preview.Folder, Mode: info.Mode & host.ModeBits, Target: info.Target}
	switch {
	case err != nil || info.IsDir():
		return entry, err
	case info.IsLink():
		entry.Kind = preview.Link
		return entry, nil
	}
	content, err := view.Open(path)
	entry.Kind, entry.Size, entry.Hash, entry.Open = preview.File, content.Size, content.Hash, content.Open
	return entry, err
}
