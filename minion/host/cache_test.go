package host

import (
	"context"
	"os"
	"testing"

	"kmaster/test/must"
)

// counted counts the lookups that reach the disk.
type counted struct {
	fileSystem
	lookups map[string]int
}

func (c counted) lstat(path string) (Info, error) {
	c.lookups[path]++
	return c.fileSystem.lstat(path)
}

func hostWithFile(t *testing.T) (h *Host, file string) {
	t.Helper()
	h, err := New("", spy{func() {}})
	must.Succeed(t, err)
	file, err = h.View().Resolve(t.TempDir() + "/file")
	must.Succeed(t, err)
	must.Succeed(t, os.WriteFile(file, []byte("old"), 0o644))
	return h, file
}

func wantSize(t *testing.T, view View, file string, want int64) {
	t.Helper()
	if info, err := view.Stat(file); err != nil || info.Size != want {
		t.Errorf("size %d, %v; want %d", info.Size, err, want)
	}
}

func TestAPlanLooksItsFileUpOnce(t *testing.T) {
	h, file := hostWithFile(t)
	disk := counted{h.disk, map[string]int{}}
	h.pending.below = disk
	draft := h.Draft()
	for range 4 {
		wantSize(t, draft.View, file, 3)
	}
	if disk.lookups[file] != 1 {
		t.Errorf("%d lookups", disk.lookups[file])
	}
}

func TestNoChangeHidesBehindARememberedLookup(t *testing.T) {
	h, file := hostWithFile(t)
	draft := h.Draft()
	wantSize(t, draft.View, file, 3)
	must.Succeed(t, os.Truncate(file, 4))
	wantSize(t, h.View(), file, 4)
	must.Succeed(t, os.Truncate(file, 5))
	wantSize(t, h.View(), file, 5)

	draft = h.Draft()
	wantSize(t, draft.View, file, 5)
	draft.Act(Action{Run: func(context.Context, *Live) (Outcome, error) { return Outcome{}, os.Truncate(file, 6) }})
	_, err := h.Accept(t.Context(), draft, 0)
	must.Succeed(t, err)
	wantSize(t, draft.View, file, 6)

	accept(t, h, 1, WriteFile{file, Text("another"), 0o644, NoOwner})
	wantSize(t, draft.View, file, 7)
	must.Succeed(t, draft.Propose(WriteFile{file, Text("its very own"), 0o644, NoOwner}))
	wantSize(t, draft.View, file, 12)
}
