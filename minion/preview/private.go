package preview

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/base/keyscan"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// The permissions that let everyone read a file, and enter a folder.
const (
	othersRead  = 0o004
	othersEnter = 0o001
)

// Privacy is what a tree says about who may read a node's files.
type Privacy struct {
	closed map[string]bool // the files that are not world-readable, and the folders of such files
	known  map[string]bool // the files that a state makes whole, or gives a mode
}

// NewPrivacy knows only of root's home.
func NewPrivacy() Privacy { return Privacy{map[string]bool{"/root": true}, map[string]bool{}} }

// Add takes in a previewed node, before its next run. What is private on any node that was added stays so.
func (p Privacy) Add(n Node) {
	for _, s := range n.States {
		names := n.Paths(s)
		closed := closes(s) || slices.ContainsFunc(value.Texts(s.Chunk.Args), isKey)
		for _, from := range s.LocalSources() {
			closed = closed || p.Covers(path.Clean(from))
		}
		for _, name := range names {
			p.closed[name] = p.closed[name] || closed
			p.known[name] = p.known[name] || s.Has(state.OwnMode)
			// Which of the folders above a real node lacks is not known, but the nearest is what dir_mode is given for.
			if above := path.Dir(name); s.Makes != state.Folder && lacks(s, state.FolderMode, othersEnter) && path.Dir(above) != "/" {
				p.closed[above] = true
			}
		}
		for _, entry := range s.Writes {
			if entry.Kind == File {
				p.closed[entry.Path] = p.closed[entry.Path] || entry.Mode&othersRead == 0 || keyscan.Holds(entry.Size, entry.Open)
				p.known[entry.Path] = p.known[entry.Path] || s.WritesWhole() && !s.Merges() && entry.Size != 0
			}
		}
	}
}

func isKey(text string) bool { return keyscan.Find("", []byte(text)).What != "" }

// Paths returns the path that a state names, if it names one, and where links lead from there.
func (n Node) Paths(s State) []string {
	if !path.IsAbs(s.Chunk.Name) || s.Subject != state.File && !s.Has(state.OwnMode) || s.Makes == state.Link {
		return nil
	}
	names := []string{path.Clean(s.Chunk.Name)}
	if entry, err := n.At(names[0]); err == nil && entry.Path != names[0] {
		names = append(names, entry.Path)
	}
	return names
}

// closes reports whether a state's arguments keep others from what it names.
func closes(s State) bool {
	if s.Makes == state.Folder {
		return lacks(s, state.OwnMode, othersEnter) || lacks(s, state.FolderMode, othersEnter) || lacks(s, state.FileMode, othersRead)
	}
	return lacks(s, state.OwnMode, othersRead) || lacks(s, state.FolderMode, othersEnter) || s.PrivateText
}

// lacks reports whether the argument with a role is a mode without a permission.
func lacks(s State, role state.Role, permission fs.FileMode) bool {
	mode, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimSpace(value.Str(s.Value(role))), "0o"), 8, 32)
	return err == nil && fs.FileMode(mode)&permission == 0
}

// Covers reports whether not everyone may read the file at a clean path.
func (p Privacy) Covers(name string) bool {
	for ; path.IsAbs(name) && name != "/"; name = path.Dir(name) {
		if p.closed[name] || path.Base(name) == ".ssh" {
			return true
		}
	}
	return false
}

// Knows reports whether the tree makes the file at a clean path, or gives its mode. Of any other, only a node knows.
func (p Privacy) Knows(name string) bool { return p.known[name] }
