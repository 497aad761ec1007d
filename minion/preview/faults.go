package preview

import (
	"context"
	"path"
	"slices"
	"sync"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
)

// Review completes the states of a first staging, so that their Faults are those that they would have on any node.
// It drops the ones that only staging causes, and adds those in sources that staging did not open.
func Review(ctx context.Context, renderer *render.Renderer, states []State) {
	whole := map[string]bool{} // the files of which a node has no more than was staged
	for i := range states {
		s := &states[i]
		s.Inputs = sync.OnceValue(func() []Input { return readInputs(ctx, renderer, s.Chunk) })
		if s.Refusal != nil && (IsEdit(s.Chunk) && !whole[path.Clean(s.Chunk.Name)] || s.Chunk.Module == "test" && IsConditional(s.Chunk)) {
			s.Faults = slices.DeleteFunc(s.Faults, func(fault diag.Problem) bool { return fault == *s.Refusal })
		}
		if !s.GivesText() {
			s.checkInputs(renderer)
			continue
		}
		for _, entry := range s.Writes {
			whole[entry.Path] = entry.Size > 0 && s.Chunk.Args.Get("replace") != false
		}
	}
}

func (s *State) checkInputs(renderer *render.Renderer) {
	sound := len(s.Faults) == 0
	// Of several sources, the first that exists is used.
	settled := FromElsewhere(s.Chunk) || slices.ContainsFunc(s.Inputs(), func(input Input) bool { return input.Argument == "source" && len(input.Parts) > 0 })
	for _, input := range s.Inputs() {
		pos := s.Chunk.PosOf(input.Argument)
		switch {
		case !s.opens(input.Argument) || slices.ContainsFunc(s.Faults, func(fault diag.Problem) bool { return fault.Pos == pos }):
		case len(input.Parts) == 0 && (input.Argument != "source" || !settled):
			s.Faults = append(s.Faults, diag.At(pos, "source: %s is not in the tree", renderer.Mask(input.URL)).Of(diag.MissingSource, ""))
		case sound && len(input.Parts) == 1 && input.Parts[0].Err != nil && s.Chunk.Function != "recurse":
			fault := diag.From(input.Parts[0].Err)[0]
			if input.URL == "" {
				fault.Pos = pos
			}
			s.Faults, sound = append(s.Faults, fault), false
		case input.Argument == "source" && len(input.Parts) > 0:
			sound = false
		}
	}
}

// opens reports whether a state reads what an argument names. Elsewhere a URL may be mere text.
func (s *State) opens(argument string) bool {
	if argument == "name" {
		return isScript(s.Chunk) && !s.Chunk.Args.Has("source") || s.Chunk.FunctionName() == "cron.file"
	}
	return slices.Contains([]string{"source", "sources", "source_hash", "key_url", "contents"}, argument)
}

// GivesText reports whether a state wrote a file that is not empty, and decided all of its text.
func (s State) GivesText() bool {
	return WritesWhole(s.Chunk) && slices.ContainsFunc(s.Writes, func(entry Entry) bool { return entry.Size != 0 && entry.Kind == File })
}

// WritesWhole reports whether a state's function replaces files, rather than edits them.
func WritesWhole(chunk *sls.Chunk) bool {
	return chunk.IsAny("file.managed", "file.recurse", "file.serialize")
}

// IsEdit reports whether a state changes a part of a file.
func IsEdit(chunk *sls.Chunk) bool {
	return chunk.IsAny("ini", "file.replace", "file.append", "file.prepend", "file.line", "file.comment", "file.uncomment",
		"file.blockreplace", "file.keyvalue")
}

// IsConditional reports whether a guard or a requisite may keep a state from acting.
func IsConditional(chunk *sls.Chunk) bool {
	conditions := []string{"onlyif", "unless", "creates", "onchanges", "onchanges_any", "onfail", "onfail_any", "onfail_all", "prereq"}
	return slices.ContainsFunc(conditions, func(arg string) bool { return chunk.Args.Has(arg) })
}
