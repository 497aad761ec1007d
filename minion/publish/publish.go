// Package publish runs the functions whose results a node publishes in the mine, and stores those.
package publish

import (
	"context"
	"errors"
	"fmt"

	"kmaster/internal/api/minedata"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/store"
	pb "kmaster/proto/kmaster/v1"
)

// Store keeps what one node has published.
type Store func(ctx context.Context, change *pb.MineChange) (*pb.ChangeMineResponse, error)

// Publisher implements state.Mine.
type Publisher struct {
	Functions funcs.Registry
	Pillar    *value.Dict
	Root      string
	DataDir   store.Dir
	Store     Store // if nil, a file of the data folder

	// LatestPillar, outside an apply, gives the pillar to refresh by. That of a call is of the node's desired state,
	// which may be older.
	LatestPillar func(context.Context) (*value.Dict, error)
}

// errRefused marks a function that no later try would run either.
var errRefused = errors.New("the mine takes only functions that read")

// Check implements state.Mine.
func (p Publisher) Check(d mine.Definition) error {
	if err := minedata.CheckName(d.Name); err != nil {
		return err
	}
	function := p.Functions.Lookup(d.Function)
	switch {
	case function == nil:
		return diag.Errorf(diag.UnsupportedFunction, d.Function, "%w, and there is no function %.80q", errRefused, d.Function)
	case function.Effect == funcs.RunsCommand:
		return diag.Errorf(diag.UnsupportedFunction, d.Function,
			"%w, and %s runs a command; have a state write its output to a file, and publish file.read", errRefused, d.Function)
	case function.Effect == funcs.ChangesHost:
		return diag.Errorf(diag.UnsupportedFunction, d.Function, "%w, and %s changes the node", errRefused, d.Function)
	case function.Private:
		return diag.Errorf(diag.UnsupportedFunction, d.Function, "%w what any node may know, and the answer of %s is for root alone", errRefused, d.Function)
	}
	if _, err := function.Bind(d.Args.Positional, d.Args.Keywords); err != nil {
		return fmt.Errorf("%s: %w", d.Function, err)
	}
	return nil
}

// Refresh implements state.Mine. A function that fails keeps its last result, and does not hold the others back.
func (p Publisher) Refresh(ctx context.Context, grains *value.Dict, clearFirst bool) (bool, error) {
	if p.LatestPillar != nil {
		var err error
		if p.Pillar, err = p.LatestPillar(ctx); err != nil {
			return false, err
		}
	}
	published, err := mine.PublishedBy(p.Pillar)
	if err != nil {
		return false, err
	}
	change := &pb.MineChange{Refresh: true, Clear: clearFirst, Prune: p.LatestPillar == nil}
	var failures []error
	for _, d := range published.Definitions() {
		if d.FromGrains() || mine.IsReserved(d.Name) {
			change.FromGrains = append(change.FromGrains, d.Name)
			continue
		}
		entry, err := p.entry(ctx, grains, d)
		entry.Call, entry.Refused = d.Digest(), errors.Is(err, errRefused)
		if minedata.CheckName(d.Name) == nil {
			change.Entries = append(change.Entries, entry)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("mine_functions:%.80s: %w", d.Name, err))
		}
	}
	changed, err := p.commit(ctx, change)
	return changed, errors.Join(append(failures, err)...)
}

// Send implements state.Mine.
func (p Publisher) Send(ctx context.Context, grains *value.Dict, definitions []mine.Definition, clearFirst bool) (bool, error) {
	change := &pb.MineChange{Clear: clearFirst}
	for _, d := range definitions {
		entry, err := p.entry(ctx, grains, d)
		if err != nil {
			return false, fmt.Errorf("%.80s: %w", d.Name, err)
		}
		change.Entries = append(change.Entries, entry)
	}
	return p.commit(ctx, change)
}

// Delete implements state.Mine.
func (p Publisher) Delete(ctx context.Context, name string) (bool, error) {
	return p.commit(ctx, &pb.MineChange{Delete: name})
}

// Flush implements state.Mine.
func (p Publisher) Flush(ctx context.Context) (bool, error) {
	return p.commit(ctx, &pb.MineChange{Flush: true})
}

// entry has no value after an error.
func (p Publisher) entry(ctx context.Context, grains *value.Dict, d mine.Definition) (*pb.MineEntry, error) {
	entry := &pb.MineEntry{Name: d.Name, AllowTarget: d.Allow.Target, AllowTargetType: d.Allow.TargetType}
	result, err := p.run(ctx, grains, d)
	if err == nil {
		entry.Value, err = minedata.Encode(result)
	}
	return entry, err
}

func (p Publisher) commit(ctx context.Context, change *pb.MineChange) (bool, error) {
	if err := minedata.Check(change); err != nil {
		return false, err
	}
	keep := p.Store
	if keep == nil {
		keep = p.changeFile
	}
	response, err := keep(ctx, change)
	for _, name := range response.GetWithheld() {
		err = errors.Join(err, fmt.Errorf("%.80s: %w", name, errSecret))
	}
	return response.GetChanged(), err
}

// noFiles is the tree of the mine's functions. A refresh between jobs has none, and the result must not depend on who asks for it.
type noFiles struct{}

var errNoFiles = errors.New("a function in the mine cannot read the tree")

func (noFiles) File(string) (tree.File, error)    { return tree.File{}, errNoFiles }
func (noFiles) Under(string) ([]tree.File, error) { return nil, errNoFiles }
