package host_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/minion/host"
)

var (
	alice = host.Owner{UID: 61001, GID: 61001}
	bob   = host.Owner{UID: 61002, GID: 61002}
)

// acceptAll lays steps over a dry run's host, which lets a tester who is not root give files to other users.
func acceptAll(t *testing.T, h *host.Host, steps ...host.Step) error {
	t.Helper()
	draft := h.Draft()
	for _, step := range steps {
		if err := draft.Propose(step); err != nil {
			return err
		}
	}
	_, err := h.Accept(t.Context(), draft, 0)
	return err
}

func hostWithLinks(t *testing.T) *host.Host {
	t.Helper()
	h := host.Blank()
	steps := []host.Step{
		host.MakeDir{Path: "/etc", Mode: 0o755, Owner: host.NoOwner},
		host.WriteFile{Path: "/etc/shadow", Content: host.Text("x"), Mode: 0o600, Owner: host.NoOwner},
		host.WriteFile{Path: "/etc/motd", Content: host.Text("x"), Mode: 0o644, Owner: host.NoOwner},
		host.WriteFile{Path: "/etc/alice", Content: host.Text("x"), Mode: 0o600, Owner: alice},
		host.MakeDir{Path: "/bob", Mode: 0o700, Owner: bob},
		host.MakeDir{Path: "/alice", Mode: 0o755, Owner: alice},
		host.MakeDir{Path: "/alice/dotfiles", Mode: 0o755, Owner: alice},
		host.MakeLink{Path: "/alice/by-root", Target: "/etc/shadow", Owner: host.NoOwner},
		host.MakeLink{Path: "/etc/to-alice", Target: "/alice/shadow", Owner: host.NoOwner},
	}
	for name, target := range map[string]string{
		"shadow": "/etc/shadow", "motd": "../etc/motd", "etc": "/etc", "new": "/etc/new", "deep": "/etc/a/b", "bob": "/bob",
		"chain": "by-root", "dots": "dotfiles/../../etc/shadow", "gap": "missing/../../etc/shadow",
		"own": "/etc/alice", "folder": "dotfiles", "dangling": "dotfiles/rc",
	} {
		steps = append(steps, host.MakeLink{Path: "/alice/" + name, Target: target, Owner: alice})
	}
	if err := acceptAll(t, h, steps...); err != nil {
		t.Fatal(err)
	}
	return h
}

func expectRefusal(t *testing.T, what string, err error, want bool) {
	t.Helper()
	if refused := err != nil && strings.Contains(err.Error(), "refusing to"); refused != want || err != nil && !refused {
		t.Errorf("%s: got %v, want refused=%v", what, err, want)
	}
}

func TestWriteAfterResolvingALink(t *testing.T) {
	h := hostWithLinks(t)
	for name, unsafeLink := range map[string]bool{
		"shadow": true, "motd": true, "etc/shadow": true, "etc/new": true, "new": true, "deep": true, "bob/x": true,
		"chain": true, "dots": true, "gap": true, "../etc/to-alice": true,
		"by-root": false, "own": false, "folder/x": false, "dangling": false,
	} {
		draft := h.Draft()
		at, err := draft.Resolve(filepath.Join("/alice", name))
		if err != nil {
			t.Fatal(err)
		}
		expectRefusal(t, name, draft.Propose(host.WriteFile{Path: at, Content: host.Text("y"), Owner: host.NoOwner}), unsafeLink)
	}
}

func TestStepsBelowAnUnsafeLink(t *testing.T) {
	h := hostWithLinks(t)
	for name, step := range map[string]host.Step{
		"write":     host.WriteFile{Path: "/alice/etc/x"},
		"folder":    host.MakeDir{Path: "/alice/etc/x"},
		"link":      host.MakeLink{Path: "/alice/etc/x", Target: "y"},
		"chown":     host.SetAttributes{Path: "/alice/etc/shadow", Owner: alice},
		"touch":     host.SetTimes{Path: "/alice/shadow"},
		"remove":    host.Remove{Path: "/alice/etc/shadow"},
		"move from": host.Move{From: "/alice/etc/shadow", To: "/alice/x"},
		"move to":   host.Move{From: "/etc/alice", To: "/alice/etc/x"},
	} {
		expectRefusal(t, name, h.Draft().Propose(step), true)
	}
	expectRefusal(t, "the link itself", acceptAll(t, h, host.Remove{Path: "/alice/etc"}, host.WriteFile{Path: "/alice/shadow"}), false)
}

func TestReadThroughAnUnsafeLink(t *testing.T) {
	view := hostWithLinks(t).View()
	for name, private := range map[string]bool{"shadow": true, "etc/shadow": true, "motd": false, "own": false, "by-root": false} {
		_, err := view.ReadFile("/alice/" + name)
		expectRefusal(t, name, err, private)
		_, err = view.Stat("/alice/" + name)
		expectRefusal(t, "stat "+name, err, false)
	}
	_, err := view.ReadDir("/alice/bob")
	expectRefusal(t, "list", err, true)
}

func TestHardLinksInAUsersFolder(t *testing.T) {
	root := t.TempDir()
	for _, err := range []error{
		os.Mkdir(root+"/alice", 0o755),
		os.WriteFile(root+"/shadow", nil, 0o600), os.Link(root+"/shadow", root+"/alice/linked"),
		os.WriteFile(root+"/alice/a", nil, 0o644), os.Link(root+"/alice/a", root+"/alice/b"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	h, err := host.New(root, nil)
	if err != nil {
		t.Fatal(err)
	}
	give := func(name string) host.Step { return host.SetAttributes{Path: name, Mode: 0o700, Owner: alice} }
	expectRefusal(t, "the folder", acceptAll(t, h, give("/alice")), false)
	expectRefusal(t, "a name of a file elsewhere", acceptAll(t, h, give("/alice/linked")), true)
	_, err = h.View().ReadFile("/alice/linked")
	expectRefusal(t, "reading it", err, true)
	expectRefusal(t, "all names of a file", acceptAll(t, h, give("/alice/a"), give("/alice/b")), false)
	expectRefusal(t, "its name in root's folder", acceptAll(t, h, give("/shadow")), false)
}
