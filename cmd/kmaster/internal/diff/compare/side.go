package compare

import (
	"context"
	"slices"

	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/value"
	"kmaster/minion/preview"
)

// sidePreview is the preview of one side on a new node.
type sidePreview struct {
	node     preview.Node
	renderer *render.Renderer
	states   []*state // in run order
	byChunk  map[*sls.Chunk]*state
	disk     disk
	policies map[string]top.Policy
	texts    map[string]string // see textOf
	conceal  func(message string) string
}

// state is a previewed state, with what is compared of it.
type state struct {
	*preview.State // it is Sensitive too if a secret shows only in comparing it
	side           *sidePreview
	position       int
	partner        *state // the same state on the other side
	writes         disk
	rewrites       bool  // an earlier state wrote one of its files
	renderErr      error // why a template among its sources is compared as written
}

func previewSide(ctx context.Context, stage preview.Func, c compiled) (*sidePreview, error) {
	o := &sidePreview{node: stage(ctx, c.renderer, c.chunks), renderer: c.renderer, byChunk: map[*sls.Chunk]*state{}, texts: map[string]string{}}
	o.policies, o.conceal = c.policies, preview.Concealer(c.renderer, c.chunks)
	var err error
	if o.disk, err = snapshot(o.node, writtenPaths(o.node)); err != nil {
		return nil, err
	}
	written := map[string]bool{}
	for i := range o.node.States {
		staged := &o.node.States[i]
		s := &state{State: staged, side: o, position: i, writes: disk{}}
		s.Sensitive = staged.Sensitive || staged.Chunk.Sensitive || len(value.SecretTexts(staged.Chunk.Args)) > 0
		for _, entry := range staged.Writes {
			s.rewrites = s.rewrites || entry.Kind == preview.File && written[entry.Path]
			written[entry.Path] = true
			if s.writes[entry.Path], err = describe(entry); err != nil {
				return nil, err
			}
		}
		o.states, o.byChunk[staged.Chunk] = append(o.states, s), s
	}
	return o, nil
}

// rendered reports whether the state's writes show the whole result of its source, contents or data.
func (s *state) rendered() bool {
	// With no text given, a real node keeps the text that it has; and a source on the node may be there for it alone.
	if !preview.WritesWhole(s.Chunk) || preview.FromElsewhere(s.Chunk) ||
		!slices.ContainsFunc(textArguments, func(name string) bool { return s.Chunk.Args.Get(name) != nil }) {
		return false
	}
	found := false
	for _, entry := range s.Writes {
		if entry.Kind == preview.File && entry.Size < 0 {
			return false
		}
		found = found || entry.Kind == preview.File
	}
	// A file that is there already may get only a mode, and then its text is not this state's.
	return found && (s.Chunk.Args.Get("replace") != false || !s.rewrites)
}

// hideReason is Hiding for a state that may be nil.
func (s *state) hideReason() string {
	if s == nil {
		return ""
	}
	return s.Hiding()
}

func (s *state) name() string { return preview.Label(s.side.renderer, s.Chunk, s.Chunk.Name) }

func (s *state) id() string { return preview.Label(s.side.renderer, s.Chunk, s.Chunk.ID) }

func (s *state) title() string {
	if s.Chunk.Name == s.Chunk.ID {
		return oneLine(s.id())
	}
	return oneLine(s.id() + " (" + s.name() + ")")
}
