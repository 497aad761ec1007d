package host

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"kmaster/test/must"
)

func TestAFileGetsTheGroupOfASetgidFolderThatIsStillPending(t *testing.T) {
	h, err := New(t.TempDir(), spy{func() {}})
	must.Succeed(t, err)
	accept(t, h, 0, MakeDir{Path: "/d", Mode: fs.ModeSetgid | 0o775, Owner: Owner{Unset, 4242}})
	accept(t, h, 1, WriteFile{Path: "/d/f", Content: Text(""), Owner: NoOwner})
	accept(t, h, 2, WriteFile{Path: "/f", Content: Text(""), Owner: NoOwner})
	if inside, outside := h.queue[1].Step.(WriteFile), h.queue[2].Step.(WriteFile); inside.Owner.GID != 4242 || outside.Owner != NoOwner {
		t.Errorf("inside %v, outside %v", inside.Owner, outside.Owner)
	}
}

func TestAMoveToAnotherFileSystemIsRefusedWhilePlanning(t *testing.T) {
	h, err := New("", nil)
	must.Succeed(t, err)
	if err := h.Draft().Propose(Move{From: t.TempDir(), To: "/proc/moved"}); err == nil || !strings.Contains(err.Error(), "another file system") {
		t.Errorf("got %v", err)
	}
}

func TestOverwritingKeepsTheInode(t *testing.T) {
	w := &writer{root: t.TempDir(), dirty: map[string]bool{}}
	defer w.close()
	must.Succeed(t, os.WriteFile(w.root+"/f", []byte("old and long"), 0o600))
	must.Succeed(t, os.Link(w.root+"/f", w.root+"/same"))
	must.Succeed(t, os.WriteFile(w.root+"/.new", []byte("new"), 0o600))
	must.Succeed(t, w.overwrite(WriteFile{Path: "/f", Mode: 0o640, Owner: NoOwner}, "/.new"))
	text, err := os.ReadFile(w.root + "/same")
	must.Succeed(t, err)
	if _, err := os.Stat(w.root + "/.new"); string(text) != "new" || err == nil {
		t.Errorf("got %q, and for the temporary file %v", text, err)
	}
}
