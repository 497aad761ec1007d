package ledger

import (
	"path"
	"slices"
	"strings"

	"kmaster/internal/sls"
	"kmaster/internal/staging"
	"kmaster/internal/value"
	"kmaster/minion/host"
)

// Rendering is what the SLS files asked of the host. A state may be absent because a template found its file.
type Rendering struct {
	Sight host.Sight
	Calls func() string // as in a report
}

type stateKey struct{ module, text string }

// claims is all that the states of a run may still need. A path that is in doubt is claimed.
type claims struct {
	paths    map[string]bool // with the folders above them
	trees    map[string]bool // named by states that were held back, and so looked at nothing in them
	heldIDs  map[stateKey]bool
	modules  map[string]bool   // of held-back states whose names do not say which file they edit, as with authorized keys
	subjects map[stateKey]bool // by name, of the states that may keep files without looking at them again
}

func (c *claims) add(name string) {
	for ; len(name) > 1 && !c.paths[name]; name = path.Dir(name) {
		c.paths[name] = true
	}
}

// seen returns the claims on what the states have looked at, which as a rule settles every entry.
func (r *Run) seen(rendering Rendering) *claims {
	c := &claims{paths: make(map[string]bool, len(r.Ledger.entries))}
	for _, name := range rendering.Sight.Paths {
		c.add(name)
	}
	for _, footprint := range r.footprints {
		for _, name := range footprint.Paths {
			// A service reads whatever drop-ins it has, which does not make them wanted.
			if footprint.Chunk.Module != "service" || !isDropIn(name) {
				c.add(name)
			}
		}
	}
	return c
}

func isDropIn(name string) bool {
	return strings.Contains(name, "/systemd/") && strings.HasSuffix(path.Dir(name), ".d")
}

// widen adds what states name without having looked at it.
func (r *Run) widen(c *claims, rendering Rendering) {
	c.trees, c.heldIDs, c.subjects = map[string]bool{}, map[stateKey]bool{}, map[stateKey]bool{}
	c.modules = map[string]bool{}
	texts := words(rendering.Calls())
	for _, footprint := range r.footprints {
		chunk := footprint.Chunk
		texts = append(texts, mentions(chunk)...)
		if !r.planned[chunk] {
			c.heldIDs[stateKey{chunk.Module, chunk.ID}] = true
			if name, err := r.Host.View().Resolve(chunk.Name); err == nil {
				c.trees[name] = true
			} else {
				c.modules[chunk.Module] = true
			}
		}
		if !r.planned[chunk] || chunk.FunctionName() != "file.recurse" && chunk.FunctionName() != "file.directory" {
			c.subjects[stateKey{chunk.Module, chunk.Name}] = true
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

const maxPath = 4096

// mentions returns a state's arguments, the words of its commands, and the paths that those may be relative names of.
func mentions(chunk *sls.Chunk) []string {
	args := chunk.Args.Copy()
	args.Delete("contents")
	commands := staging.Texts(value.NewList(args.Get("onlyif"), args.Get("unless"), args.Get("check_cmd")))
	if chunk.Module == "cmd" || chunk.Module == "cron" || chunk.Module == "check" {
		commands = append(commands, chunk.Name)
	}
	texts := words(strings.Join(commands, " "))
	if cwd, ok := args.Get("cwd").(string); ok {
		texts = append(texts, below(cwd, texts)...)
	}
	return slices.Concat(staging.Texts(args), texts, below(path.Dir(chunk.Name), staging.Texts(args.Get("target"))))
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

func words(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(" \t\n\\'\"`;&|<>()=,[]{}", c) })
}

func (c *claims) cover(e entry) bool {
	return c.paths[e.Path] || c.modules[e.Module] || c.heldIDs[stateKey{e.Module, e.ID}] || c.subjects[stateKey{e.Module, e.Name}] ||
		within(e.Path, func(dir string) bool { return c.trees[dir] })
}
