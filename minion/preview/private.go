package preview

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/base/keyscan"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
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

// Add takes in a staged node, before its next run. What is private on any node that was added stays so.
func (p Privacy) Add(n Node) {
	for _, s := range n.States {
		names := n.Paths(s)
		closed := closes(s.Chunk) || slices.ContainsFunc(Texts(s.Chunk.Args), isKey)
		for _, from := range sourcesOf(s.Chunk) {
			from = strings.TrimPrefix(strings.TrimSpace(from), "file://")
			closed = closed || path.IsAbs(from) && p.Covers(path.Clean(from))
		}
		for _, name := range names {
			p.closed[name] = p.closed[name] || closed
			p.known[name] = p.known[name] || s.Chunk.Args.Get("mode") != nil
			// Which of the folders above a real node lacks is not known, but the nearest is what dir_mode is given for.
			if above := path.Dir(name); s.Chunk.Function == "managed" && lacks(s.Chunk, "dir_mode", othersEnter) && path.Dir(above) != "/" {
				p.closed[above] = true
			}
		}
		for _, entry := range s.Writes {
			if entry.Kind == File {
				p.closed[entry.Path] = p.closed[entry.Path] || entry.Mode&othersRead == 0 || keyscan.Holds(entry.Size, entry.Open)
				p.known[entry.Path] = p.known[entry.Path] || WritesWhole(s.Chunk) && !Merges(s.Chunk) && entry.Size != 0
			}
		}
	}
}

func isKey(text string) bool { return keyscan.Find("", []byte(text)).What != "" }

// Merges reports whether a state that writes a whole file keeps what a node has in it, and so is an edit there.
func Merges(chunk *sls.Chunk) bool {
	merge := chunk.Args.Get("merge_if_exists")
	return merge != nil && merge != false
}

// Paths returns the path that a state names, if it names one, and where links lead from there.
func (n Node) Paths(s State) []string {
	if !path.IsAbs(s.Chunk.Name) || !s.Chunk.IsAny("file", "ini") && !s.Chunk.Args.Has("mode") || s.Chunk.Function == "symlink" {
		return nil
	}
	names := []string{path.Clean(s.Chunk.Name)}
	if entry, err := n.At(names[0]); err == nil && entry.Path != names[0] {
		names = append(names, entry.Path)
	}
	return names
}

// closes reports whether a state's arguments keep others from what it names. What is kept in Base64 is often a key.
func closes(chunk *sls.Chunk) bool {
	if chunk.IsAny("file.directory", "file.recurse") {
		return lacks(chunk, "mode", othersEnter) || lacks(chunk, "dir_mode", othersEnter) || lacks(chunk, "file_mode", othersRead)
	}
	return lacks(chunk, "mode", othersRead) || lacks(chunk, "dir_mode", othersEnter) || chunk.IsAny("file.decode")
}

// lacks reports whether an argument is a mode without a permission.
func lacks(chunk *sls.Chunk, argument string, permission fs.FileMode) bool {
	mode, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimSpace(value.Str(chunk.Args.Get(argument))), "0o"), 8, 32)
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
