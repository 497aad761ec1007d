package preview

import (
	"context"

	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/minion/engine"
	"kmaster/minion/host"
	"kmaster/minion/modules"
)

// Run previews the states in memory. It touches no machine, runs nothing and downloads nothing.
// Guards and failed requisites hold no state back, so every state shows what it would write.
func Run(ctx context.Context, renderer *render.Renderer, chunks []*sls.Chunk) Node {
	node := runOn(ctx, host.Blank(), renderer, chunks)
	completeFaults(ctx, renderer, node.States)
	return node
}

func runOn(ctx context.Context, blank *host.Host, renderer *render.Renderer, chunks []*sls.Chunk) Node {
	node := Node{
		At: func(path string) (Entry, error) {
			resolved, err := blank.View().Resolve(path)
			if err != nil {
				return Entry{}, err
			}
			return entryAt(blank.View(), resolved)
		},
		Entry: func(path string) (Entry, error) { return entryAt(blank.View(), path) },
		Next: func(ctx context.Context, renderer *render.Renderer, chunks []*sls.Chunk) Node {
			return runOn(ctx, blank, renderer, chunks)
		},
	}
	mask, standInReads := engine.MaskOf(renderer.Node().Pillar), renderer.StandInReads()
	functions, python := withPythonStates(renderer.Files(), chunks)
	result := engine.Run(ctx, chunks, engine.Options{
		Mode: engine.Preview, Functions: functions, Calls: modules.Functions(), Host: blank, Renderer: renderer,
		Trace: func(trace engine.Trace) {
			needsValue := dropStandInFaults(renderer, &trace, renderer.StandInReads() > standInReads)
			standInReads = renderer.StandInReads()
			s := stateOf(trace, mask)
			s.NeedsValue, s.Writes = needsValue, written(blank.View(), trace.Steps)
			s.Custom = python[trace.Chunk.FunctionName()]
			node.States = append(node.States, s)
		},
	})
	mask.Report(&result.Node)
	node.Warnings = result.Warnings
	return node
}

func stateOf(trace engine.Trace, mask engine.Mask) State {
	s := State{
		Instance: trace.Instance, Supported: trace.Definition != nil, Conditional: engine.IsConditional(trace.Chunk),
		Sensitive: trace.Sensitive, Reactors: trace.Reactors, Targets: trace.Targets,
	}
	s.ShowsDiff, s.HidesDiff = engine.DiffChoice(trace.Chunk)
	if trace.Fault != nil {
		s.Fault = new(trace.Fault.Masked(mask.Text))
	}
	if trace.Refusal != nil {
		s.Refusal = new(trace.Refusal.Masked(mask.Text))
	}
	for _, fault := range trace.Faults {
		s.Faults = append(s.Faults, fault.Masked(mask.Text))
	}
	return s
}

// written describes the paths that a state's steps touched, as that state has left them.
func written(view host.View, steps []host.Step) []Entry {
	var entries []Entry
	seen := map[string]bool{}
	for _, step := range steps {
		for _, path := range host.PathsOf(step) {
			if seen[path] {
				continue
			}
			seen[path] = true
			entry, err := entryAt(view, path)
			if err != nil {
				entry = Entry{Path: path, Kind: Removed}
			}
			entries = append(entries, entry)
		}
	}
	return entries
}

func entryAt(view host.View, path string) (Entry, error) {
	info, err := view.Lstat(path)
	entry := Entry{Path: path, Kind: Folder, Mode: info.Mode & host.ModeBits, Target: info.Target}
	switch {
	case err != nil || info.IsDir():
		return entry, err
	case info.IsLink():
		entry.Kind = Link
		return entry, nil
	}
	content, err := view.Open(path)
	entry.Kind, entry.Size, entry.Hash, entry.Open = File, content.Size, content.Hash, content.Open
	return entry, err
}
