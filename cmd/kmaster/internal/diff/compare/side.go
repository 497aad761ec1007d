package compare

import (
	"context"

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
	states   []*sideState // in run order
	byChunk  map[*sls.Chunk]*sideState
	disk     disk
	policies map[string]top.Policy
	texts    map[string]string // see textOf
	conceal  func(message string) string
}

// sideState is a previewed state, with what is compared of it.
type sideState struct {
	*preview.State // it is Sensitive too if a secret shows only in comparing it
	side           *sidePreview
	position       int
	partner        *sideState // the same state on the other side
	writes         disk
	rewrites       bool  // an earlier state wrote one of its files
	renderErr      error // why a template among its sources is compared as written
}

func previewSide(ctx context.Context, policies preview.Policies, c compiled) (*sidePreview, error) {
	o := &sidePreview{node: c.excuse(preview.Run(ctx, c.renderer, c.chunks)), renderer: c.renderer, byChunk: map[*sls.Chunk]*sideState{}, texts: map[string]string{}}
	policies.Check(c.renderer, o.node)
	o.policies, o.conceal = c.policies, preview.Scrubber(c.renderer, c.chunks)
	var err error
	if o.disk, err = snapshot(o.node, writtenPaths(o.node)); err != nil {
		return nil, err
	}
	written := map[string]bool{}
	for i := range o.node.States {
		previewed := &o.node.States[i]
		s := &sideState{State: previewed, side: o, position: i, writes: disk{}}
		s.Sensitive = previewed.Sensitive || previewed.Chunk.Sensitive || len(value.SecretTexts(previewed.Chunk.Args)) > 0
		for _, entry := range previewed.Writes {
			s.rewrites = s.rewrites || entry.Kind == preview.File && written[entry.Path]
			written[entry.Path] = true
			if s.writes[entry.Path], err = describe(entry); err != nil {
				return nil, err
			}
		}
		o.states, o.byChunk[previewed.Chunk] = append(o.states, s), s
	}
	return o, nil
}

// rendered reports whether the state's writes show the whole result of its source, contents or data.
func (s *sideState) rendered() bool {
	// With no text given, a real node keeps the text that it has; and a source on the node may be there for it alone.
	if !s.WritesWhole() || s.FromElsewhere() || !s.BringsText() {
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
	return found && (!s.KeepsText() || !s.rewrites)
}

// hideReason is Hiding for a state that may be nil.
func (s *sideState) hideReason() string {
	if s == nil {
		return ""
	}
	return s.Hiding()
}

func (s *sideState) name() string { return s.Label(s.side.renderer, s.Chunk.Name) }

func (s *sideState) id() string { return s.Label(s.side.renderer, s.Chunk.ID) }

func (s *sideState) title() string {
	if s.Chunk.Name == s.Chunk.ID {
		return oneLine(s.id())
	}
	return oneLine(s.id() + " (" + s.name() + ")")
}
