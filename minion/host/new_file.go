package host

import (
	"path"

	"kmaster/internal/base/durable"
)

// CreateFile begins a file that is no step of a run, and so has no journal and no undo. Its folder is found as a step's is.
func (h *Host) CreateFile(name string, replace bool) (*durable.NewFile, error) {
	view, dir := h.View(), path.Dir(name)
	if err := view.RefuseUnsafeLinks(dir); err != nil {
		return nil, err
	}
	at, _, err := view.walk(dir, true)
	if err != nil {
		return nil, err
	}
	if h.disk == nil {
		return nil, ErrStaged
	}
	folder, err := (&writer{root: h.disk.root}).in(at)
	if err != nil {
		return nil, err
	}
	return durable.Create(folder, path.Base(name), replace)
}
