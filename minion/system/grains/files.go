package grains

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/value"
	"kmaster/minion/store"
)

// Fixed are the grains that the master fixes, and that no state can change.
var Fixed = []value.Value{"id", "roles", "cloud", nodefacts.Grain}

// Files says where a node keeps the grains that are not detected.
type Files struct {
	Overrides string // the user's file; may be ""
	DataDir   string
	Root      string // the folder of a staged node
	// Custom is what the tree's _grains say. If it is nil, those of the last apply stand in.
	Custom *value.Dict
}

// WrittenPath returns the file of the grains that states have written, as the states see it. A staged node has it inside
// its folder, where a minion that runs on that image looks.
func WrittenPath(dir store.Dir, staged bool) string {
	if staged {
		dir = store.DefaultDir
	}
	return dir.Path(store.Grains)
}

// Load returns the node's grains: those of Base, under those that states have written.
func (f Files) Load(id string) (*value.Dict, error) {
	grains, err := f.Base(id)
	if err != nil {
		return nil, err
	}
	written, err := f.Written()
	grains.Update(written)
	return grains, err
}

// Base returns the grains that the node would have if no state had written any.
func (f Files) Base(id string) (*value.Dict, error) {
	overrides, err := readOverrides(f.Overrides)
	if err == nil && f.Custom == nil {
		f.Custom, err = f.Kept()
	}
	if err != nil {
		return nil, err
	}
	grains := Collect(id)
	grains.Update(f.Custom)
	grains.Update(overrides)
	return grains, nil
}

// Written returns the grains that states have written.
func (f Files) Written() (*value.Dict, error) {
	path := filepath.Join(f.Root, WrittenPath(store.Dir(f.DataDir), f.Root != ""))
	data, err := os.ReadFile(path)
	// A user who may not enter the data folder can still make a dry run or a call.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0 {
		return value.NewDict(), nil
	} else if err != nil {
		return nil, fmt.Errorf("grains: %w", err)
	}
	return ParseWritten(path, data)
}

// ParseWritten reads the file of written grains.
func ParseWritten(path string, data []byte) (*value.Dict, error) {
	written, err := parse(path, data)
	if err != nil {
		return nil, err
	}
	for _, name := range Fixed {
		if written.Has(name) {
			return nil, fmt.Errorf("%s: a node cannot set its own grain %s; remove it from this file", path, name)
		}
	}
	return written.Copy(), nil
}
