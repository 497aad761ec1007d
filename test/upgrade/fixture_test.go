package upgrade

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"testing"
	"testing/fstest"

	"kmaster/test/must"
)

// fixture is the files and folders of a workspace. It is kept as an archive, since git has no modes or empty folders.
type fixture = fstest.MapFS

// capture leaves out locks and spare space, which hold nothing.
func capture(t *testing.T, dir string) fixture {
	t.Helper()
	files, disk := fixture{}, os.DirFS(dir)
	must.Succeed(t, fs.WalkDir(disk, ".", func(name string, entry fs.DirEntry, err error) error {
		if kind := path.Ext(name); err != nil || name == "." || kind == ".lock" || kind == ".spare" {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		files[name] = &fstest.MapFile{Mode: info.Mode() & (fs.ModeDir | fs.ModePerm), ModTime: info.ModTime()}
		if !entry.IsDir() {
			files[name].Data, err = fs.ReadFile(disk, name)
		}
		return err
	}))
	return files
}

// unpack gives each file its mode, whatever the umask.
func unpack(t *testing.T, files fixture, dir string) {
	t.Helper()
	for name, file := range files {
		at := filepath.Join(dir, name)
		must.Succeed(t, os.MkdirAll(filepath.Dir(at), 0o700))
		if file.Mode.IsDir() {
			must.Succeed(t, os.MkdirAll(at, 0o700))
		} else {
			must.Succeed(t, os.WriteFile(at, file.Data, 0o600))
		}
		must.Succeed(t, os.Chmod(at, file.Mode.Perm()))
	}
}

func committed(t *testing.T) []string {
	t.Helper()
	names, err := filepath.Glob("testdata/*.tar.gz")
	must.Succeed(t, err)
	return names
}

func load(t *testing.T, name string) fixture {
	t.Helper()
	data, err := os.ReadFile(name)
	must.Succeed(t, err)
	plain, err := gzip.NewReader(bytes.NewReader(data))
	must.Succeed(t, err)
	for files, archive := (fixture{}), tar.NewReader(plain); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		must.Succeed(t, err)
		content, err := io.ReadAll(archive)
		must.Succeed(t, err)
		files[path.Clean(header.Name)] = &fstest.MapFile{Mode: header.FileInfo().Mode(), Data: content}
	}
}

// add stores a fixture under the next number, and never in place of another.
func add(t *testing.T, files fixture) {
	t.Helper()
	file, err := os.OpenFile(fmt.Sprintf("testdata/%d.tar.gz", len(committed(t))+1), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	must.Succeed(t, err)
	packed := gzip.NewWriter(file)
	archive := tar.NewWriter(packed)
	must.Succeed(t, errors.Join(archive.AddFS(files), archive.Close(), packed.Close(), file.Close()))
}
