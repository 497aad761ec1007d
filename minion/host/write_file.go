package host

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"syscall"

	"kmaster/internal/base/durable"
)

// TemporaryPrefix starts the name of a file that waits to be renamed into place.
const TemporaryPrefix = ".kminion-"

func temporaryName() string { return TemporaryPrefix + rand.Text()[:12] }

// writeTemporary makes the new file, with its owner, mode and extended attributes, under its temporary name.
func (w *writer) writeTemporary(write WriteFile, temporary string, inherits bool) error {
	folder, err := w.in(path.Dir(temporary))
	if err != nil {
		return explain(write.Path, err)
	}
	file, err := folder.OpenFile(path.Base(temporary), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return explain(write.Path, err)
	}
	if err := w.fill(file, write.Content); err != nil {
		file.Close()
		return fmt.Errorf("cannot write %s: %w", write.Path, durable.Explain(path.Dir(write.Path), err))
	}
	if write.Owner != NoOwner {
		err = file.Chown(write.Owner.UID, write.Owner.GID)
	}
	if inherits {
		copyExtendedAttributes(w.root+write.Path, file)
	}
	// The mode comes last, because chown clears the setuid bit.
	if err = errors.Join(err, file.Chmod(write.Mode), file.Close()); err == nil {
		w.dirty[w.root+temporary] = true
	}
	return explain(write.Path, err)
}

func (w *writer) fill(file *os.File, content Content) error {
	if w.recorder == nil {
		_, err := content.WriteTo(file)
		return err
	}
	sum := sha256.New()
	_, err := content.WriteTo(io.MultiWriter(file, sum))
	w.recorder.RecordWrite(hex.EncodeToString(sum.Sum(nil)))
	return err
}

// putInPlace replaces the target by the temporary file.
func (w *writer) putInPlace(write WriteFile, temporary string) error {
	err := w.rename(temporary, write.Path)
	if errors.Is(err, syscall.EBUSY) {
		return w.overwrite(write, temporary)
	}
	return err
}

// tornError is a failure that has left its target changed.
type tornError struct{ error }

// overwrite copies a temporary file into a target that is itself a mount point, as /etc/hosts is in a container.
// Nothing can be renamed onto one, so this is the one write that is not atomic.
func (w *writer) overwrite(write WriteFile, temporary string) error {
	defer os.Remove(w.root + temporary)
	content, err := (&disk{root: w.root}).open(temporary).Open()
	if err != nil {
		return explain(write.Path, err)
	}
	defer content.Close()
	opened := false
	err = w.at(write.Path, func(folder *os.Root, name string) error {
		file, err := folder.OpenFile(name, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		opened = true
		// The old blocks are reused, and cut only afterwards, so that a full disk cannot empty the file.
		size, err := io.Copy(file, content)
		if err == nil {
			err = file.Truncate(size)
		}
		return errors.Join(err, file.Close(), w.setAttributes(folder, name, SetAttributes{write.Path, write.Mode, write.Owner}))
	})
	if err != nil && opened {
		return tornError{err}
	}
	return err
}

func (w *writer) temporaries(queue []queued) []string {
	var paths []string
	for _, item := range queue {
		if item.temporary != "" {
			paths = append(paths, w.root+item.temporary)
		}
	}
	return paths
}

func (w *writer) discard(queue []queued) {
	for _, temporary := range w.temporaries(queue) {
		_ = os.Remove(temporary) // most were never made, and the journal has the rest
	}
}
