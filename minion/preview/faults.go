package preview

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/render"
	"kmaster/minion/state"
)

// completeFaults completes the states of a first run, so that their Faults are those that they would have on any node.
// It drops the ones that only a preview has, and adds those in sources that the run did not open.
func completeFaults(ctx context.Context, renderer *render.Renderer, states []State) {
	whole := map[string]bool{} // the files of which a node has no more than the preview
	for i := range states {
		s := &states[i]
		s.Inputs = sync.OnceValue(func() []Input { return readInputs(ctx, renderer, s.Instance) })
		if s.Refusal != nil && (s.Edits() && !whole[path.Clean(s.Chunk.Name)] || s.Subject == state.Nothing && s.Conditional) {
			s.Faults = slices.DeleteFunc(s.Faults, func(fault diag.Problem) bool { return fault == *s.Refusal })
		}
		if s.Custom { // nothing tells what it does with a source
			continue
		}
		if !s.GivesText() {
			s.checkInputs(renderer)
			continue
		}
		for _, entry := range s.Writes {
			whole[entry.Path] = entry.Size > 0 && !s.KeepsText()
		}
	}
}

func (s *State) checkInputs(renderer *render.Renderer) {
	sound := len(s.Faults) == 0
	isChoice := func(input Input) bool { return s.RoleOf(input.Argument).Is(state.Source) }
	settled := s.FromElsewhere() || slices.ContainsFunc(s.Inputs(), func(input Input) bool { return isChoice(input) && len(input.Parts) > 0 })
	for _, input := range s.Inputs() {
		pos := s.Chunk.PosOf(input.Argument)
		switch {
		case !s.opens(input.Argument) || slices.ContainsFunc(s.Faults, func(fault diag.Problem) bool { return fault.Pos == pos }):
		case len(input.Parts) == 0 && (!isChoice(input) || !settled):
			s.Faults = append(s.Faults, diag.At(pos, "source: %s is not in the tree", renderer.Mask(input.URL)).Of(diag.MissingSource, ""))
		case sound && len(input.Parts) == 1 && input.Parts[0].Err != nil && !s.CopiesFolder():
			fault := diag.From(input.Parts[0].Err)[0]
			if input.URL == "" {
				fault.Pos = pos
			}
			s.Faults, sound = append(s.Faults, fault), false
		case isChoice(input) && len(input.Parts) > 0:
			sound = false
		}
	}
}

// opens reports whether a state reads what an argument names. Elsewhere a URL may be mere text.
func (s *State) opens(argument string) bool {
	role := s.RoleOf(argument)
	if role.Is(state.ScriptURL) {
		return !s.Has(state.Source)
	}
	return role.Is(state.SourceRoles | state.Checksum | state.InputURL | state.Contents)
}

// BringsText reports whether a state's arguments may hold a part of a file's text.
func (s State) BringsText() bool {
	if s.WritesWhole() {
		return s.Has(state.TextRoles)
	}
	return s.Writing != state.NoText && s.Writing != state.OnlyTimes
}

// FromElsewhere reports whether one of a state's sources is a download or a file of the node.
func (s State) FromElsewhere() bool {
	return slices.ContainsFunc(s.Texts(state.SourceRoles), func(url string) bool { return !strings.HasPrefix(strings.TrimSpace(url), treeScheme) })
}

// GivesText reports whether a state wrote a file that is not empty, and decided all of its text.
func (s State) GivesText() bool {
	return s.WritesWhole() && slices.ContainsFunc(s.Writes, func(entry Entry) bool { return entry.Size != 0 && entry.Kind == File })
}
