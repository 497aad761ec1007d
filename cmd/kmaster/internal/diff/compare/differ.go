package compare

import (
	"slices"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/preview"
)

// differ compares the two sides of one subject.
type differ struct {
	base, head *sidePreview
	pairs      []*pair
	upgraded   disk                    // of a node that goes from BASE to HEAD
	owners     map[string]*pair        // the state under which each changed path is reported
	removers   map[string]*pair        // the state that removes a path from a node at BASE
	writers    map[string][]*sideState // the states that write a path on a node at BASE
	hidden     map[string]string       // why the text of a path must not be shown
	private    map[string]bool         // the paths that get a count of lines; nil unless the report is for publishing
	privacy    preview.Privacy
	masks      [2]value.Mask
	result     Outcome

	warnedOfUnchanged bool // a warning names an unchanged state that fails on both sides
}

func newDiffer(base, head *sidePreview) (*differ, error) {
	d := &differ{base: base, head: head, pairs: match(base, head), upgraded: base.disk, owners: map[string]*pair{}, hidden: map[string]string{}}
	for _, p := range d.pairs {
		if err := p.compareArguments(); err != nil {
			return nil, err
		}
	}
	markMoves(d.pairs, len(base.states))
	for i, side := range []*sidePreview{base, head} {
		side.node.HidePaths(d.hidden)
		d.masks[i] = value.MaskOf(side.renderer.Node().Pillar)
	}
	return d, nil
}

// differs reports whether the two sides could leave different files.
func (d *differ) differs() bool {
	return len(changedPaths(d.base.disk, d.head.disk)) > 0 || slices.ContainsFunc(d.pairs, (*pair).changed)
}

func (d *differ) outcome() *Outcome {
	for _, p := range d.pairs {
		d.reportFaults(p)
		if p.changed() {
			d.result.Changes = append(d.result.Changes, d.change(p))
		}
	}
	d.reportUpgrade()
	d.warnOfEncrypted("", d.base.renderer.Node().Pillar, d.head.renderer.Node().Pillar)
	d.result.Compared = true
	// A copy, so that the previews are not kept with it.
	return new(d.result)
}

func (d *differ) change(p *pair) Change {
	s := p.current()
	c := Change{
		ID: d.mask(s.id()), Function: s.Chunk.FunctionName(), Name: d.mask(s.name()), Kind: p.kind(), Moved: p.move != "",
		Files: []string{},
	}
	var diff strings.Builder
	diff.WriteString(p.move + p.argumentDiff())
	var acting []*sideState
	if p.mayAct() {
		acting = append(acting, p.head)
	}
	for _, name := range p.paths {
		before, after, upgrades := d.sides(name)
		note := "\t(on a new node only)"
		if upgrades {
			note, acting = "", append(acting, d.writersOf(name)...)
		}
		if upgrades && before.kind+after.kind != preview.Folder && (before.kind != preview.Folder || after.kind != preview.Folder) {
			c.Files = append(c.Files, d.mask(name))
		}
		diff.WriteString(itemDiff(name, note, before, after, d.hideReasonAt(name, p)))
	}
	c.Diff, c.Triggers = d.mask(diff.String()), d.reactions(acting)
	return c
}

// reactions returns the IDs of the states that react to a change of the acting ones, and of those that react to them.
func (d *differ) reactions(acting []*sideState) []string {
	ids := []string{}
	seen, listed := map[*sideState]bool{}, map[string]bool{}
	for queue := slices.Compact(acting); len(queue) > 0; queue = queue[1:] {
		for _, chunk := range queue[0].Reactors {
			reactor := d.head.byChunk[chunk]
			if reactor == nil || seen[reactor] {
				continue
			}
			seen[reactor], queue = true, append(queue, reactor)
			if !listed[chunk.ID] {
				listed[chunk.ID], ids = true, append(ids, d.mask(reactor.id()))
			}
		}
	}
	return ids
}

// mask hides the secrets of both sides: one that was plain text at BASE is still a secret.
func (d *differ) mask(text string) string { return d.masks[0].Text(d.masks[1].Text(text)) }
