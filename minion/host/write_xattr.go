package host

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Extended is one extended attribute, such as an ACL.
type Extended struct {
	Name  []byte `json:"name"`
	Value []byte `json:"value"`
}

// SetExtended replaces all extended attributes of a file or folder. Its path must be canonical.
type SetExtended struct {
	Path       string
	Attributes []Extended
}

func (SetExtended) isStep() {}

// ReadExtended returns the extended attributes of a real path, sorted by name.
func ReadExtended(name string) ([]Extended, error) {
	size, err := unix.Llistxattr(name, nil)
	if size == 0 || errors.Is(err, syscall.ENOTSUP) {
		return nil, nil
	}
	const longest = 64 << 10
	buffer := make([]byte, longest)
	if size, err = unix.Llistxattr(name, buffer); err != nil {
		return nil, pathError("list the attributes of", name, err)
	}
	var all []Extended
	for _, key := range bytes.FieldsFunc(bytes.Clone(buffer[:size]), func(r rune) bool { return r == 0 }) {
		if size, err = unix.Lgetxattr(name, string(key), buffer); err != nil {
			return nil, pathError("read the attributes of", name, err)
		}
		all = append(all, Extended{key, bytes.Clone(buffer[:size])})
	}
	slices.SortFunc(all, func(a, b Extended) int { return bytes.Compare(a.Name, b.Name) })
	return all, nil
}

func (w *writer) setExtended(folder *os.Root, name string, s SetExtended) error {
	present, err := ReadExtended(w.root + s.Path)
	if err != nil || len(present)+len(s.Attributes) == 0 {
		return err
	}
	file, err := folder.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	w.dirty[w.root+s.Path] = true
	stale := map[string][]byte{}
	for _, attribute := range present {
		stale[string(attribute.Name)] = attribute.Value
	}
	for _, attribute := range s.Attributes {
		key := string(attribute.Name)
		if value, has := stale[key]; !has || !bytes.Equal(value, attribute.Value) {
			err = errors.Join(err, unix.Fsetxattr(int(file.Fd()), key, attribute.Value, 0))
		}
		delete(stale, key)
	}
	delete(stale, "security.selinux") // a label cannot be removed
	for key := range stale {
		err = errors.Join(err, unix.Fremovexattr(int(file.Fd()), key))
	}
	return err
}
