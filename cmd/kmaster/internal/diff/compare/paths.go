package compare

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"kmaster/minion/preview"
)

// upgrade takes in the preview of HEAD on the node that BASE left, and gives each changed path to one state.
func (d *differ) upgrade(node preview.Node) (err error) {
	paths := slices.AppendSeq(slices.AppendSeq(writtenPaths(node), maps.Keys(d.base.disk)), maps.Keys(d.head.disk))
	if d.upgraded, err = snapshot(node, paths); err != nil {
		return err
	}
	later := d.matchLater(node)
	d.removers, d.writers = map[string]*pair{}, map[string][]*sideState{}
	for _, p := range d.pairs {
		d.claimDifferences(p, p.head, p.base)
	}
	for _, p := range d.pairs {
		for _, entry := range later[p].Writes {
			d.writers[entry.Path] = append(d.writers[entry.Path], p.head)
			d.claim(entry.Path, p)
			if entry.Kind == preview.Removed {
				d.removers[entry.Path] = p
			}
			if reason := p.hideReason(); reason != "" && reason != private {
				d.hidden[entry.Path] = reason
			}
		}
		if fault := later[p].Fault; fault != nil && p.head.Fault == nil && p.rendered {
			d.warn(Head, *p.maskedFault(p.head, fault), "on a node that is at BASE, "+p.head.id()+" would fail: ")
		}
	}
	for _, p := range d.pairs {
		d.claimDifferences(p, p.base, p.head)
	}
	// If only the order of several writers has changed, the path goes to the last one.
	for _, p := range slices.Backward(d.pairs) {
		for name := range p.current().writes {
			d.claim(name, p)
		}
	}
	d.assign()
	return nil
}

// matchLater finds each of HEAD's states in its second preview.
func (d *differ) matchLater(node preview.Node) map[*pair]preview.State {
	type identity struct{ function, id, name string }
	pairs := map[identity]*pair{}
	for _, p := range d.pairs[:len(d.head.states)] {
		pairs[identity{p.head.Chunk.FunctionName(), p.head.Chunk.ID, p.head.Chunk.Name}] = p
	}
	later := map[*pair]preview.State{}
	for _, s := range node.States {
		later[pairs[identity{s.Chunk.FunctionName(), s.Chunk.ID, s.Chunk.Name}]] = s
	}
	return later
}

// claimDifferences gives p the paths that s writes otherwise than its partner does.
func (d *differ) claimDifferences(p *pair, s, partner *sideState) {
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
	paths := append(changedPaths(d.base.disk, d.upgraded), changedPaths(d.base.disk, d.head.disk)...)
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
	if before, after = d.base.disk[name], d.upgraded[name]; !before.same(after) {
		return before, after, true
	}
	return before, d.head.disk[name], false
}

// writersOf returns the states that change a path on a node at BASE, or the folder that it comes or goes with.
func (d *differ) writersOf(name string) []*sideState {
	for name != "/" && d.writers[name] == nil {
		name = path.Dir(name)
	}
	return d.writers[name]
}
