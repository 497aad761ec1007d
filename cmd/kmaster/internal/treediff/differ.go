package treediff

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
	"kmaster/minion/preview"
)

// differ compares the two sides of one subject.
type differ struct {
	old, fresh *observed
	pairs      []*pair
	upgraded   disk                // of a node that goes from BASE to HEAD
	owners     map[string]*pair    // the state that answers for a change of each path
	removers   map[string]*pair    // the state that removes a path from a node at BASE
	writers    map[string][]*state // the states that write a path on a node at BASE
	hidden     map[string]string   // why the text of a path must not be shown
	private    map[string]bool     // the paths that get a count of lines; nil unless the report is for publishing
	privacy    preview.Privacy
	masks      [2]value.Mask
	result     Outcome

	namedOldFault bool // a warning names an unchanged state that fails on both sides
}

func newDiffer(old, fresh *observed) (*differ, error) {
	d := &differ{old: old, fresh: fresh, pairs: match(old, fresh), upgraded: old.disk, owners: map[string]*pair{}, hidden: map[string]string{}}
	for _, p := range d.pairs {
		if err := p.compareArguments(); err != nil {
			return nil, err
		}
	}
	markMoves(d.pairs, len(old.states))
	for i, side := range []*observed{old, fresh} {
		side.node.HidePaths(d.hidden)
		d.masks[i] = value.MaskOf(side.renderer.Node().Pillar)
	}
	return d, nil
}

// differs reports whether the two sides could leave different files.
func (d *differ) differs() bool {
	return len(changedPaths(d.old.disk, d.fresh.disk)) > 0 || slices.ContainsFunc(d.pairs, (*pair).changed)
}

// upgrade takes in HEAD as staged on the node that BASE left, and gives each changed path to one state.
func (d *differ) upgrade(node preview.Node) (err error) {
	paths := slices.AppendSeq(slices.AppendSeq(writtenPaths(node), maps.Keys(d.old.disk)), maps.Keys(d.fresh.disk))
	if d.upgraded, err = snapshot(node, paths); err != nil {
		return err
	}
	later := d.matchLater(node)
	d.removers, d.writers = map[string]*pair{}, map[string][]*state{}
	for _, p := range d.pairs {
		d.claimDifferences(p, p.fresh, p.old)
	}
	for _, p := range d.pairs {
		for _, entry := range later[p].Writes {
			d.writers[entry.Path] = append(d.writers[entry.Path], p.fresh)
			d.claim(entry.Path, p)
			if entry.Kind == preview.Removed {
				d.removers[entry.Path] = p
			}
			if reason := p.hiding(); reason != "" && reason != private {
				d.hidden[entry.Path] = reason
			}
		}
		if fault := later[p].Fault; fault != nil && p.fresh.Fault == nil && p.rendered {
			d.warn(Head, *p.discreet(p.fresh, fault), "on a node that is at BASE, "+p.fresh.id()+" would fail: ")
		}
	}
	for _, p := range d.pairs {
		d.claimDifferences(p, p.old, p.fresh)
	}
	// Which of several writers has the last word can change with the order alone.
	for _, p := range slices.Backward(d.pairs) {
		for name := range p.current().writes {
			d.claim(name, p)
		}
	}
	d.assign()
	return nil
}

// matchLater finds each of HEAD's states in its second staging.
func (d *differ) matchLater(node preview.Node) map[*pair]preview.State {
	type identity struct{ function, id, name string }
	pairs := map[identity]*pair{}
	for _, p := range d.pairs[:len(d.fresh.states)] {
		pairs[identity{p.fresh.Chunk.FunctionName(), p.fresh.Chunk.ID, p.fresh.Chunk.Name}] = p
	}
	later := map[*pair]preview.State{}
	for _, s := range node.States {
		later[pairs[identity{s.Chunk.FunctionName(), s.Chunk.ID, s.Chunk.Name}]] = s
	}
	return later
}

// claimDifferences gives p the paths that s writes otherwise than its partner does.
func (d *differ) claimDifferences(p *pair, s, partner *state) {
	if s == nil {
		return
	}
	for name, written := range s.writes {
		if partner == nil || !partner.writes[name].same(written) {
			d.claim(name, p)
		}
	}
}

func (d *differ) claim(name string, p *pair) {
	if d.owners[name] == nil {
		d.owners[name] = p
	}
}

// assign hands out the paths that change on a new node or on one at BASE.
func (d *differ) assign() {
	paths := append(changedPaths(d.old.disk, d.upgraded), changedPaths(d.old.disk, d.fresh.disk)...)
	slices.Sort(paths)
	paths = slices.Compact(paths)
	parents := map[string]bool{}
	for _, name := range paths {
		parents[path.Dir(name)] = true
	}
	for _, name := range paths {
		// A folder that only comes or goes with what is in it needs no mention.
		before, after, _ := d.sides(name)
		if parents[name] && before.kind+after.kind == preview.Folder {
			continue
		}
		if p := d.ownerOf(name); p != nil {
			p.paths = append(p.paths, name)
		}
	}
}

// ownerOf finds the state behind a path, which may have come or gone with a whole folder.
func (d *differ) ownerOf(name string) *pair {
	var owner *pair
	for dir := name; dir != "/"; dir = path.Dir(dir) {
		if p := d.removers[dir]; p != nil && d.upgraded[name].kind == "" {
			return p
		}
		owner = cmp.Or(owner, d.owners[dir])
	}
	return owner
}

// sides returns what is at a path before and after, and whether that is so for a node at BASE or only for a new one.
func (d *differ) sides(name string) (before, after item, upgrades bool) {
	if before, after = d.old.disk[name], d.upgraded[name]; !before.same(after) {
		return before, after, true
	}
	return before, d.fresh.disk[name], false
}

func (d *differ) outcome() *Outcome {
	for _, p := range d.pairs {
		d.reportFaults(p)
		if p.changed() {
			d.result.Changes = append(d.result.Changes, d.change(p))
		}
	}
	d.warnOfEncrypted("", d.old.renderer.Node().Pillar, d.fresh.renderer.Node().Pillar)
	d.result.Compared = true
	// A copy, so that the staged nodes are not kept with it.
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
	var acting []*state
	if p.mayAct() {
		acting = append(acting, p.fresh)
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
		diff.WriteString(itemDiff(name, note, before, after, d.hiddenAt(name, p)))
	}
	c.Diff, c.Triggers = d.mask(diff.String()), d.reactions(acting)
	return c
}

// writersOf returns the states that change a path on a node at BASE, or the folder that it comes or goes with.
func (d *differ) writersOf(name string) []*state {
	for name != "/" && d.writers[name] == nil {
		name = path.Dir(name)
	}
	return d.writers[name]
}

// reactions returns the IDs of the states that react to a change of the acting ones, and of those that react to them.
func (d *differ) reactions(acting []*state) []string {
	ids := []string{}
	seen, listed := map[*state]bool{}, map[string]bool{}
	for queue := slices.Compact(acting); len(queue) > 0; queue = queue[1:] {
		for _, chunk := range queue[0].Reactors {
			reactor := d.fresh.byChunk[chunk]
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

// reportFaults makes an error of a state that fails at HEAD, unless it fails alike at BASE: that change is not to blame.
func (d *differ) reportFaults(p *pair) {
	before, after := p.old.fault(), p.fresh.fault()
	alike := before != nil && after != nil && before.Message == after.Message
	before, after = p.discreet(p.old, before), p.discreet(p.fresh, after)
	d.result.Incomplete = d.result.Incomplete || alike && p.fresh.Supported
	switch {
	case after != nil && !p.fresh.Supported:
		if p.changed() {
			d.warn(Head, *after, "only the arguments of "+p.fresh.id()+" are compared: ")
		}
	case alike && !p.changed() && p.fresh.unrendered == nil:
		// Lint knows no inventory, so name one. Its cause may differ on every node, and would part their warnings.
		if !d.namedOldFault {
			d.warn(Head, diag.Problem{Pos: p.fresh.Chunk.Pos}, "unchanged states fail on both sides, starting with "+p.fresh.id()+
				"; `kmaster lint` or a dry run lists them")
		}
		d.namedOldFault = true
	case alike:
		d.warn(Head, *after, p.fresh.id()+" fails on both sides, so its diff may be incomplete: ")
	case after != nil:
		d.result.Errors = append(d.result.Errors, d.problem(Head, *after, ""))
	case p.fresh != nil && p.fresh.NeedsValue:
		if p.changed() {
			d.warn(Head, diag.Problem{Pos: p.fresh.Chunk.Pos}, "only the arguments of "+p.fresh.id()+" are compared, as it needs the real value of a secret")
		}
	case before != nil && p.old.Supported:
		d.warn(Base, *before, p.old.id()+" fails there, so its files count as absent: ")
	case p.fresh != nil && p.fresh.unrendered != nil:
		d.warn(Head, diag.From(p.fresh.unrendered)[0], "a template of "+p.fresh.id()+" is compared as written, as it does not render: ")
	}
}

// fault is why a state would fail on any node, or nil.
func (s *state) fault() *diag.Problem {
	if s == nil || len(s.Faults) == 0 {
		return nil
	}
	return &s.Faults[0]
}

func (d *differ) warn(side Side, cause diag.Problem, preface string) {
	d.result.Warnings = append(d.result.Warnings, d.problem(side, cause, preface))
}

func (d *differ) problem(side Side, cause diag.Problem, preface string) Problem {
	cause.Message = d.mask(preface + d.old.conceal(d.fresh.conceal(cause.Message)))
	return Problem{Problem: cause, Side: side}
}

// mask hides the secrets of both sides: one that was plain text at BASE is still a secret.
func (d *differ) mask(text string) string { return d.masks[0].Text(d.masks[1].Text(text)) }
