package grains

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/system/grains"
)

// file is the grains that states have written, as the steps so far leave them.
type file struct {
	env     *state.Env
	path    string
	written *value.Dict
}

func readFile(env *state.Env) (*file, error) {
	f := &file{env: env, path: grains.WrittenPath(env.DataDir, env.Host.Staged())}
	text, err := env.Host.ReadFile(f.path)
	if err == nil || host.IsMissing(err) {
		f.written, err = grains.ParseWritten(f.path, []byte(text))
	}
	return f, err
}

func isFixed(top string) bool { return slices.Contains(grains.Fixed, value.Value(top)) }

// lookup returns a top-level grain. A check of drift runs with the grains of the last apply, which may have lost it since.
func (f *file) lookup(top string) (v value.Value, found bool, err error) {
	if v, found = f.written.Lookup(top); found {
		f.env.Renderer.Node().Grains.Set(top, value.DeepCopy(v)) // another run may have written it since this one's were gathered
		return v, true, nil
	}
	from := f.env.Renderer.Node().Grains
	if f.env.Drift && !isFixed(top) {
		if from, err = f.base(); err != nil {
			return nil, false, err
		}
	}
	v, found = from.Lookup(top)
	return v, found, nil
}

func (f *file) base() (*value.Dict, error) {
	if f.env.BaseGrains == nil {
		return value.NewDict(), nil
	}
	return f.env.BaseGrains()
}

var errSecret = errors.New("a grain cannot hold a secret, as the masters store grains in clear and show them to every user")

// storable returns a value as the file would give it back.
func (f *file) storable(v value.Value) (value.Value, error) {
	if f.env.Renderer.Discloses(v, f.env.Sensitive()) {
		return nil, errSecret
	}
	text, err := codec.YAML(value.NewList(v), codec.YAMLOptions{})
	if err != nil {
		return nil, err
	}
	back, err := codec.LoadYAML("the value", []byte(text))
	if err != nil {
		return nil, err
	}
	return value.Children(back)[0], nil
}

// write proposes the file with a top-level grain set or removed, and gives that to the later states of the run.
func (f *file) write(top string, v value.Value, exists bool) error {
	if isFixed(top) {
		return fmt.Errorf("the master fixes the grain %s, so a node cannot write it; use another name, or `kmaster nodes set` for roles and the provider", top)
	}
	current := f.env.Renderer.Node().Grains
	all := current.Copy()
	if exists {
		f.written.Set(top, v)
	} else if base, err := f.base(); err != nil {
		return err
	} else if base.Has(top) {
		return fmt.Errorf("the grain %s is detected or comes from --grains, so it would be back in the next job; set it to None instead", top)
	} else {
		f.written.Delete(top)
		all.Delete(top)
	}
	all.Update(f.written)
	if _, err := wire.EncodeGrains(all); err != nil { // the node could run no further apply
		return err
	}
	if f.env.Renderer.Discloses(value.NewDict(top, v), false) {
		return errSecret
	}
	if err := f.propose(); err != nil {
		return err
	}
	if exists {
		current.Set(top, value.DeepCopy(v))
	} else {
		current.Delete(top)
	}
	return nil
}

func (f *file) propose() error {
	text, err := codec.YAML(f.written, codec.YAMLOptions{})
	if err == nil {
		err = f.makeFolder(path.Dir(f.path), 0o700)
	}
	if err != nil {
		return err
	}
	return f.env.Host.Propose(host.WriteFile{Path: f.path, Content: host.Text(text), Mode: 0o600, Owner: host.NoOwner})
}

// makeFolder is for a staged node, which has no data folder of its own yet.
func (f *file) makeFolder(name string, mode fs.FileMode) error {
	if _, err := f.env.Host.Stat(name); !host.IsMissing(err) || name == "/" {
		return nil
	}
	if err := f.makeFolder(path.Dir(name), 0o755); err != nil {
		return err
	}
	return f.env.Host.Propose(host.MakeDir{Path: name, Mode: mode, Owner: host.NoOwner})
}

// plain returns a value as a report holds it.
func plain(v value.Value) (reportable any) {
	if text, err := codec.JSON(v, codec.JSONOptions{}); err != nil || json.Unmarshal([]byte(text), &reportable) != nil {
		return value.Repr(v)
	}
	return reportable
}
