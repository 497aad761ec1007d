package grains

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
	"kmaster/minion/store"
)

// This file keeps what a tree's _grains said in the last apply. A master needs a node's grains before the node has the tree.

type keptGrains struct {
	Grains json.RawMessage `json:"grains"`
}

func (f Files) customRecord() (store.Record[keptGrains], error) {
	folder, err := store.Dir(f.DataDir).ForRoot(f.Root)
	return store.Record[keptGrains]{Entry: store.CustomGrains, Path: folder.Path(store.CustomGrains)}, err
}

// Kept returns the custom grains of the last apply, or nil.
func (f Files) Kept() (*value.Dict, error) {
	record, err := f.customRecord()
	if err != nil || f.DataDir == "" {
		return nil, err
	}
	kept, err := record.Read()
	if errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0 || store.Damage(err) != nil {
		return nil, nil //nolint:nilerr // the next apply writes the record again
	}
	if kept == nil {
		return nil, err
	}
	return parse(record.Path, kept.Grains)
}

// Keep replaces what Kept returns.
func (f Files) Keep(custom *value.Dict) error {
	record, err := f.customRecord()
	if err != nil {
		return err
	}
	if custom.Len() == 0 {
		return record.Remove()
	}
	text, err := codec.JSON(custom, codec.JSONOptions{})
	if err != nil {
		return err
	}
	return record.Write(&keptGrains{json.RawMessage(text)})
}
