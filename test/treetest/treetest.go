// Package treetest builds trees and values in memory for tests.
package treetest

import (
	"io"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// Files returns the files of a txtar archive. Messages call each by its path.
func Files(archive string) tree.Files {
	texts := map[string]string{}
	for _, file := range txtar.Parse([]byte(archive)).Files {
		texts[file.Name] = string(file.Data)
	}
	return FromMap(texts)
}

// FromMap returns files with the given paths and texts.
func FromMap(texts map[string]string) tree.Files {
	fsys := fstest.MapFS{}
	for name, text := range texts {
		fsys[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
	}
	return FromFS(fsys, "")
}

// FromFS returns the files of fsys. Messages put originPrefix, such as "states", before each path.
func FromFS(fsys fstest.MapFS, originPrefix string) tree.Files {
	var files []tree.File
	for name, file := range fsys {
		files = append(files, tree.File{
			Path: name, Origin: path.Join(originPrefix, name), Size: int64(len(file.Data)), Mode: file.Mode.Perm(),
			Open: func() (io.ReadCloser, error) { return fsys.Open(name) },
		})
	}
	return tree.FromList(files)
}

// Dict returns the mapping written in YAML, which may hold secrets.
func Dict(t testing.TB, text string) *value.Dict {
	t.Helper()
	v, err := codec.LoadYAML("test data", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v.(*value.Dict)
}

// WantError fails the test unless err holds each of the texts.
func WantError(t testing.TB, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got the error %v\nwant one with %q", err, text)
		}
	}
}
