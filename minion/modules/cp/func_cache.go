package cp

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/durable"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
	"kmaster/minion/store"
)

type cacheFileFunc struct {
	URL  string `arg:"path,required"`
	Hash string `arg:"source_hash"`
}

// find is Salt's way with a URL: a download needs no checksum, and a file that the tree lacks is no error.
func (f *cacheFileFunc) find(ctx context.Context, env *state.Env) (found source.Found, exists bool, err error) {
	found, err = source.Spec{Source: f.URL, Hash: f.Hash, SkipVerify: f.Hash == ""}.Find(ctx, env)
	if diag.ClassOf(err).Kind == diag.MissingSource {
		return found, false, nil
	}
	return found, err == nil, err
}

func (f *cacheFileFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	planning := env.Planning()
	found, exists, err := f.find(ctx, planning)
	switch name, inTree := strings.CutPrefix(found.URL, "salt://"); {
	case !exists:
		return false, err
	case found.Path != "":
		return found.Path, nil
	case inTree:
		file, err := planning.Renderer.Files().File(name)
		if err != nil {
			return nil, err
		}
		return copyToCache(env, file)
	}
	return found.Cached(planning)
}

type cacheDirFunc struct {
	URL string `arg:"path,required"`
}

func (f *cacheDirFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	folder, err := source.TreePath(f.URL)
	if err != nil {
		return nil, err
	}
	if folder == "." {
		folder = ""
	}
	files, err := env.Planning().Renderer.Files().Under(folder)
	if err != nil {
		return nil, err
	}
	copies := value.NewList()
	for _, file := range files {
		name, err := copyToCache(env, file)
		if err != nil {
			return nil, err
		}
		copies.Items = append(copies.Items, name)
	}
	return copies, nil
}

// copyToCache writes a file of the tree below the data folder, at its own path, and returns where that is.
func copyToCache(env *hostfunc.Env, file tree.File) (string, error) {
	if file.Withheld != nil {
		return "", file.Withheld
	}
	if env.DataDir == "" {
		return "", errors.New("there is no data folder to keep the file in")
	}
	root := env.DataDir.Path(store.TreeCopies)
	name := filepath.Join(root, file.Path)
	if err := dropStaleCopies(env, root); err != nil {
		return "", err
	}
	if err := durable.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return "", err
	}
	return name, durable.Write(name, 0o600, func(w io.Writer) error {
		content, err := file.Open()
		if err != nil {
			return err
		}
		defer content.Close()
		_, err = io.Copy(w, content)
		return err
	})
}

// dropStaleCopies removes, once in a run, what the tree does not have. So the copies never outgrow it.
func dropStaleCopies(env *hostfunc.Env, root string) error {
	type doneKey struct{}
	if env.Memory[doneKey{}] != nil {
		return nil
	}
	env.Memory[doneKey{}] = true
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if !entry.IsDir() {
			if _, absent := env.States.File(name); absent != nil {
				return os.Remove(filepath.Join(root, name))
			}
			return nil
		}
		if below, err := env.States.Under(name); err != nil || len(below) > 0 {
			return err
		}
		if err := os.RemoveAll(filepath.Join(root, name)); err != nil {
			return err
		}
		return fs.SkipDir
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
