package host

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/test/must"
)

// spy runs a check whenever the journal is synced.
type spy struct{ onSync func() }

func (spy) NoteTemporary([]string) error { return nil }
func (s spy) Sync() error                { s.onSync(); return nil }

func accept(t *testing.T, h *Host, state int, step Step) {
	t.Helper()
	draft := h.Draft()
	must.Succeed(t, draft.Propose(step))
	_, err := h.Accept(t.Context(), draft, state)
	must.Succeed(t, err)
}

func TestManyFilesShareOneSyncThatComesBeforeAnyOfThem(t *testing.T) {
	root, syncs := t.TempDir(), 0
	visible := func() int {
		names, err := filepath.Glob(root + "/f*")
		must.Succeed(t, err)
		return len(names)
	}
	h, err := New(root, spy{func() {
		syncs++
		if visible() > 0 {
			t.Error("a file was in place before the journal was synced")
		}
	}})
	must.Succeed(t, err)
	for i := range 50 {
		accept(t, h, i, WriteFile{"/f" + strings.Repeat("x", i), Text("text"), 0o644, NoOwner})
	}
	must.Succeed(t, h.Flush())
	if syncs != 1 || visible() != 50 {
		t.Errorf("%d syncs, %d files", syncs, visible())
	}
}

func TestAFolderSwappedForALinkDoesNotRedirectAWrite(t *testing.T) {
	root, outside := t.TempDir(), t.TempDir()
	must.Succeed(t, os.Mkdir(root+"/home", 0o755))
	h, err := New(root, spy{func() {}})
	must.Succeed(t, err)
	accept(t, h, 7, WriteFile{"/home/keys", Text("text"), 0o600, NoOwner})
	must.Succeed(t, os.Remove(root+"/home"))
	must.Succeed(t, os.Symlink(outside, root+"/home"))

	if err := h.Flush(); err == nil || !strings.Contains(err.Error(), "replaced by a link") {
		t.Errorf("flush: %v", err)
	}
	if _, err := h.Accept(t.Context(), h.Draft(), 8); err == nil {
		t.Error("the host took more work before the failure was dealt with")
	}
	if entries, _ := os.ReadDir(outside); len(entries) > 0 || h.TakeFailure().State != 7 {
		t.Errorf("outside: %v", entries)
	}
}

// On overlayfs, a change of mode parts a name from its hard links, which the next state must see.
func TestAChangeToAHardLinkIsNotTakenOnTrust(t *testing.T) {
	root := t.TempDir()
	must.Succeed(t, os.WriteFile(root+"/a", nil, 0o600))
	must.Succeed(t, os.Link(root+"/a", root+"/b"))
	h, err := New(root, spy{func() {}})
	must.Succeed(t, err)
	draft := h.Draft()
	must.Succeed(t, draft.Propose(SetAttributes{"/a", 0o640, NoOwner}))
	if other, _ := draft.Lstat("/b"); other.Mode != 0o600 {
		t.Errorf("the same state sees %v on the other name", other.Mode)
	}
	_, err = h.Accept(t.Context(), draft, 0)
	must.Succeed(t, err)
	if !h.Settled() {
		t.Error("the change is still waiting")
	}
}
