package orphans

import (
	"io/fs"
	"path"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// Rendering is what the SLS files asked of the host. A state may be absent because a template found its file.
type Rendering struct {
	Reads host.Reads
	Calls func() string // as in a report
}

type stateKey struct{ module, text string }

// claims is all that the states of a run may still need. A path that may be needed is claimed.
type claims struct {
	paths  map[string]bool // with the folders above them
	held   scope           // of the states that were held back
	unsure scope           // that the unknown states of a dry run will have if the apply holds them back
}

// scope is what some states may manage without having looked at it.
type scope struct {
	trees    map[string]bool
	ids      map[stateKey]bool
	modules  map[string]bool   // of states whose names do not say which file they edit, as with authorized keys
	subjects map[stateKey]bool // by name
}

func newScope() scope {
	return scope{trees: map[string]bool{}, ids: map[stateKey]bool{}, modules: map[string]bool{}, subjects: map[stateKey]bool{}}
}

func (h scope) add(view host.View, chunk *sls.Chunk) {
	h.ids[stateKey{chunk.Module, chunk.ID}], h.subjects[stateKey{chunk.Module, chunk.Name}] = true, true
	if name, err := view.Resolve(chunk.Name); err == nil {
		h.trees[name] = true
	} else {
		h.modules[chunk.Module] = true
	}
}

func (h scope) covers(e entry) bool {
	return h.modules[e.Module] || h.ids[stateKey{e.Module, e.ID}] || h.subjects[stateKey{e.Module, e.Name}] ||
		within(e.Path, func(dir string) bool { return h.trees[dir] })
}

func (c *claims) cover(e entry) bool { return c.paths[e.Path] || c.held.covers(e) }

func (c *claims) add(name string) {
	for ; len(name) > 1 && !c.paths[name]; name = path.Dir(name) {
		c.paths[name] = true
	}
}

// seen returns the claims on what the states have looked at, which as a rule settles every entry.
func (r *Tracker) seen(rendering Rendering) *claims {
	c := &claims{paths: make(map[string]bool, len(r.Ledger.entries()))}
	for _, name := range rendering.Reads.Paths {
		c.add(name)
	}
	for _, used := range r.dependencies {
		for _, name := range used.Paths {
			// A service reads whatever drop-ins it has, which does not make them wanted.
			if used.Subject != state.Unit || !isDropIn(name) {
				c.add(name)
			}
		}
	}
	return c
}

func isDropIn(name string) bool {
	return strings.Contains(name, "/systemd/") && strings.HasSuffix(path.Dir(name), ".d")
}

// addMentioned adds what states name without having looked at it.
func (r *Tracker) addMentioned(c *claims, rendering Rendering) {
	c.held, c.unsure = newScope(), newScope()
	texts := engine.Words(rendering.Calls())
	for _, used := range r.dependencies {
		chunk := used.Chunk
		texts = append(texts, mentions(used.Instance)...)
		if used.Status == report.Unknown {
			c.unsure.add(r.Host.View(), chunk)
		} else if !r.planned[chunk] {
			c.held.add(r.Host.View(), chunk)
		}
		// A state that makes a folder looks at all that it keeps there. Others, such as an archive, may not look again.
		if used.Makes != state.Folder {
			c.held.subjects[stateKey{chunk.Module, chunk.Name}] = true
		}
	}
	for _, text := range texts {
		if name := path.Clean(strings.TrimPrefix(text, "file://")); path.IsAbs(name) && len(name) < maxPath {
			c.add(name)
			if resolved, err := r.Host.View().Resolve(name); err == nil {
				c.add(resolved)
			}
		}
	}
}

// followLinks claims what the links that stay lead to, as those of a copied folder or an archive.
func (r *Tracker) followLinks(c *claims) {
	var reads host.Reads
	defer r.Host.RecordReads(r.Host.RecordReads(&reads))
	for _, e := range r.Ledger.entries() {
		if e.Mode&fs.ModeSymlink != 0 && (!e.Top || c.cover(e)) {
			_, _ = r.Host.View().Resolve(e.Path) // reads gets each path on the way, even if it leads nowhere
		}
	}
	for _, name := range reads.Paths {
		c.add(name)
	}
}

const maxPath = 4096

// mentions returns a state's arguments, the words of its commands, and the paths that those may be relative names of.
func mentions(s *state.Instance) []string {
	commands := engine.GuardTexts(s.Chunk)
	if s.Subject.MayBeCommand() {
		commands = append(commands, s.Chunk.Name)
	}
	texts := engine.Words(strings.Join(commands, " "))
	if folder := engine.WorkingFolder(s.Chunk); folder != "" {
		texts = append(texts, below(folder, texts)...)
	}
	for key, v := range s.Chunk.Args.All() {
		if !s.RoleOf(value.Str(key)).Is(state.Contents) {
			texts = append(texts, value.Texts(v)...)
		}
	}
	return append(texts, below(path.Dir(s.Chunk.Name), s.Texts(state.LinkTarget))...)
}

// below reads the relative names as paths in a folder.
func below(dir string, names []string) (paths []string) {
	for _, name := range names {
		if !path.IsAbs(name) {
			paths = append(paths, path.Join(dir, name))
		}
	}
	return paths
}
