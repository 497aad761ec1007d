// Package savedplan fingerprints the changes of a dry run, and tells whether a later run would make the same ones.
package savedplan

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
)

// aspect is one thing in which two changes of the same state can differ. A fingerprint has a keyed hash of each.
type aspect int

const (
	arguments aspect = iota
	replaced         // what is on disk at the paths that it changes
	steps            // without their content
	content
	action
	aspects
)

// change is what one state proposes. An aspect that cannot be known is nil.
type change struct {
	chunk   *sls.Chunk
	hashes  [aspects]hash.Hash
	written []string
	fresh   bool // see state.Traits.FreshBytes
}

// Fingerprinter fingerprints the changes of one run.
type Fingerprinter struct {
	Key     Key
	Disk    host.View // of a host of its own, to which the run adds no pending step
	Private string    // the minion's own folder on the host, if it is there; backups in it have the time in their names
	DryRun  bool

	changes map[int]*change // by position in the report
	seen    map[*sls.Chunk][]string
}

// Proposed adds a plan to its state's fingerprint.
func (f *Fingerprinter) Proposed(proposal engine.Proposal) {
	if len(proposal.After.Steps()) == 0 && len(proposal.Plan.Changes) == 0 {
		return
	}
	c := f.changeOf(proposal)
	if proposal.After.HasActions() || len(proposal.After.Steps()) == 0 {
		described, _ := json.Marshal(proposal.Plan.Changes) // the report says if they cannot be encoded
		fmt.Fprintf(c.hashes[action], "%q %s\n", proposal.Plan.Comment, described)
	}
	if input := proposal.Plan.Input; input != nil {
		c.addContent("", *input)
	}
	for _, step := range proposal.After.Steps() {
		paths := host.PathsOf(step)
		if len(paths) > 0 && f.Private != "" && host.Within(paths[0], f.Private) {
			continue
		}
		c.add(step)
		if f.DryRun {
			f.describeReplaced(c.hashes[replaced], step)
		}
	}
}

func (f *Fingerprinter) changeOf(proposal engine.Proposal) *change {
	if f.changes == nil {
		f.changes, f.seen = map[int]*change{}, map[*sls.Chunk][]string{}
	}
	if c := f.changes[proposal.Position]; c != nil && c.chunk == proposal.Chunk {
		return c
	}
	c := &change{chunk: proposal.Chunk, fresh: proposal.FreshBytes}
	for a := range aspects {
		c.hashes[a] = hmac.New(sha256.New, f.Key)
		fmt.Fprintf(c.hashes[a], "%d %q\n", a, c.chunk.ID) // so that equal secrets do not show as equal
	}
	args := c.chunk.Args.Copy()
	args.Delete("order") // it counts the states before this one
	if encoded, err := wire.EncodeValue(args); err == nil {
		data, _ := proto.Marshal(encoded) // it has no text that could be invalid
		fmt.Fprintf(c.hashes[arguments], "%q %s", c.chunk.Name, data)
	} else {
		fmt.Fprintf(c.hashes[arguments], "%q %s", c.chunk.Name, value.Repr(args))
	}
	f.changes[proposal.Position], f.seen[c.chunk] = c, nil
	return c
}

func (c *change) add(step host.Step) {
	switch s := step.(type) {
	case host.Action:
	case host.SetTimes: // by default to now; times that are given are among the arguments
		fmt.Fprintf(c.hashes[steps], "touch %q\n", s.Path)
	case host.WriteFile:
		fmt.Fprintf(c.hashes[steps], "write %q %v %v\n", s.Path, s.Mode, s.Owner)
		c.written = append(c.written, s.Path)
		c.addContent(s.Path, s.Content)
	default:
		fmt.Fprintf(c.hashes[steps], "%#v\n", s)
	}
}

func (c *change) addContent(name string, data host.Content) {
	if data.Size < 0 && data.Hash == "" {
		c.hashes[content] = nil // a download with a checksum of another kind, which is among the arguments
	}
	if c.hashes[content] != nil {
		sum, err := data.SHA256()
		fmt.Fprintf(c.hashes[content], "%q %s %v\n", name, sum, err != nil)
	}
}

// describeReplaced writes down all that a step would destroy.
func (f *Fingerprinter) describeReplaced(to hash.Hash, step host.Step) {
	describe := func(name string, info host.Info) {
		fmt.Fprintf(to, "%q %v %v %q\n", name, info.Mode, info.Owner, info.Target)
	}
	describeWhole := func(name string, info host.Info, _ int) error {
		if old, err := f.Disk.Open(name); err == nil && info.IsFile() {
			sum, err := old.SHA256()
			fmt.Fprintln(to, sum, err != nil)
		}
		describe(name, info)
		return nil
	}
	for _, name := range host.PathsOf(step) {
		info, err := f.Disk.Lstat(name)
		if err != nil {
			continue
		}
		switch step.(type) {
		case host.SetTimes:
		case host.SetAttributes:
			describe(name, info)
		default:
			err = describeWhole(name, info, 0)
			if info.IsDir() {
				err = files.Walk(f.Disk, name, describeWhole)
			}
		}
		fmt.Fprintln(to, err != nil)
	}
}

// Stamp gives each changing state of the run's result its fingerprint.
// Content that differs by nature is left out, and so is whatever later states make of it.
func (f *Fingerprinter) Stamp(node *engine.Result) {
	for _, one := range node.Dependencies {
		if _, changes := f.seen[one.Chunk]; changes {
			f.seen[one.Chunk] = one.Paths
		}
	}
	fresh := map[string]bool{}
	for position := range node.States {
		c := f.changes[position]
		if c == nil || !node.States[position].Changing() {
			continue
		}
		if c.fresh || slices.ContainsFunc(f.seen[c.chunk], func(name string) bool { return fresh[name] }) {
			c.hashes[content] = nil
			for _, name := range c.written {
				fresh[name] = true
			}
		}
		parts := make([]string, aspects)
		for a, h := range c.hashes {
			if h != nil {
				parts[a] = fmt.Sprintf("%.8x", h.Sum(nil))
			}
		}
		node.States[position].Fingerprint = strings.Join(parts, ".")
	}
}
