package durable

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// NewFile is a file of mode 0600 that appears only once it is whole. Where the system allows, it has no name until
// then, so that not even a killed process leaves a part of it behind.
type NewFile struct {
	*os.File
	folder    *os.Root
	name      string
	replace   bool
	temporary string // empty while it has no such name
}

// Create begins a file in a folder, which it then owns. It fails with fs.ErrExist if the name is taken, unless replace
// is set. Nothing but a regular file is ever replaced.
func Create(folder *os.Root, name string, replace bool) (*NewFile, error) {
	f := &NewFile{folder: folder, name: name, replace: replace}
	err := f.checkName()
	if err == nil {
		if f.File = createUnnamed(folder); f.File == nil {
			err = f.createNamed()
		}
	}
	if err != nil {
		return nil, errors.Join(Explain(folder.Name(), err), folder.Close())
	}
	return f, nil
}

func temporaryName() string { return TemporaryPrefix + rand.Text()[:12] }

func (f *NewFile) createNamed() (err error) {
	f.temporary = temporaryName()
	f.File, err = f.folder.OpenFile(f.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return err
}

func (f *NewFile) checkName() error {
	info, err := f.folder.Lstat(f.name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s exists and is not a regular file", f.name)
	case !f.replace:
		return fs.ErrExist
	}
	return nil
}

// Dir is the path of the file's folder.
func (f *NewFile) Dir() string { return f.folder.Name() }

// Commit gives the file its name, so that it survives a power cut. It fails as Create does if the name was taken meanwhile.
func (f *NewFile) Commit() error {
	folder, err := f.folder.Open(".")
	if err != nil {
		return err
	}
	defer folder.Close()
	if err = errors.Join(f.Chmod(0o600), f.Sync()); err == nil {
		err = f.place(folder)
	}
	if err == nil {
		err = folder.Sync()
	}
	return Explain(f.Dir(), err)
}

func (f *NewFile) place(folder *os.File) error {
	if err := f.checkName(); err != nil {
		return err
	}
	switch unnamed := f.temporary == ""; {
	case unnamed && !f.replace:
		return linkUnnamed(f.File, folder, f.name)
	case unnamed:
		f.temporary = temporaryName()
		if err := linkUnnamed(f.File, folder, f.temporary); err != nil {
			return err
		}
	case !f.replace:
		// Unlike a rename, a link replaces nothing. A file system that has none must do with the check above.
		if err := f.folder.Link(f.temporary, f.name); err == nil || errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return f.folder.Rename(f.temporary, f.name)
}

// Close discards the file, unless it was committed.
func (f *NewFile) Close() error {
	if f.temporary != "" {
		_ = f.folder.Remove(f.temporary) // a rename has taken it
	}
	return errors.Join(f.File.Close(), f.folder.Close())
}
