package hotfix

import (
	"crypto/sha256"
	"fmt"
	"path"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/store/journal"
	"kmaster/minion/system/systemd"
)

// A subject is an absolute path, a module with a name, or a module with an ID.

func named(module, name string) string { return module + " name " + name }

func idOf(chunk *sls.Chunk) string { return chunk.Module + " id " + chunk.ID }

// subjectsOf returns what a state is about, as far as its arguments say. Its ID is last.
func subjectsOf(view host.View, instance *state.Instance) []string {
	return append(namesOf(view, instance), idOf(instance.Chunk))
}

func namesOf(view host.View, instance *state.Instance) []string {
	chunk := instance.Chunk
	names := []string{named(chunk.Module, chunk.Name)}
	switch {
	case instance.Subject == state.Unit:
		if unit, err := systemd.UnitName(chunk.Name); err == nil {
			names[0] = named(chunk.Module, unit)
		}
	case instance.Subject == state.Package:
		for _, list := range instance.Arguments(state.Packages) {
			for _, entry := range arguments.OneOrMany(list) {
				if versions, ok := entry.(*value.Dict); ok {
					for name := range versions.All() {
						names = append(names, named(chunk.Module, value.Str(name)))
					}
				} else if entry != nil {
					names = append(names, named(chunk.Module, value.Str(entry)))
				}
			}
		}
	case instance.NamesPath():
		names[0] = path.Clean(chunk.Name)
		if resolved, err := view.Resolve(chunk.Name); err == nil && resolved != names[0] {
			names = append(names, resolved)
		}
	}
	return names
}

func pathsOf(steps []host.Step) (paths []string) {
	for _, step := range steps {
		paths = append(paths, host.PathsOf(step)...)
	}
	return paths
}

// digestOf is not empty for a state whose arguments say all that it does. If a hotfix has the very same state, running
// it takes nothing back, and skipping it would lose a restart or let a certificate expire.
func (r *Run) digestOf(instance *state.Instance) string {
	if !instance.SelfContained || instance.Has(state.Template) {
		return ""
	}
	chunk, sum := instance.Chunk, sha256.New()
	fmt.Fprintf(sum, "%s %q", chunk.FunctionName(), chunk.Name)
	for key, argument := range chunk.Args.All() {
		if name := value.Str(key); !isOrderOrRequisite(name) {
			fmt.Fprintf(sum, " %q %s", name, value.Repr(argument))
		}
	}
	if instance.Renews {
		sum.Write(r.Policy(value.Str(instance.Value(state.PolicyName))))
	}
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}

// isOrderOrRequisite reports whether an argument says when a state runs, rather than what it does.
func isOrderOrRequisite(argument string) bool {
	switch kind, _, _ := strings.Cut(argument, "_"); kind {
	case "order", "require", "watch", "listen", "onchanges", "onfail", "prereq":
		return true
	}
	return false
}

// settings finds the hotfix behind each subject.
type settings struct {
	subjects map[string]*setting
	folders  map[string]*journal.Hotfix // those above the paths
}

type setting struct {
	hotfix *journal.Hotfix
	digest string // that all its states on the subject have
}

// settingsOf returns nil if the hotfixes set nothing.
func settingsOf(hotfixes []journal.Hotfix) *settings {
	s := &settings{subjects: map[string]*setting{}, folders: map[string]*journal.Hotfix{}}
	for i := range hotfixes {
		for _, set := range hotfixes[i].Settings {
			for _, subject := range set.Subjects {
				s.add(subject, &hotfixes[i], set.Digest)
			}
		}
	}
	if len(s.subjects) == 0 {
		return nil
	}
	return s
}

func (s *settings) add(subject string, hotfix *journal.Hotfix, digest string) {
	if known := s.subjects[subject]; known != nil && known.digest != digest {
		digest = ""
	}
	s.subjects[subject] = &setting{hotfix, digest}
	for dir := path.Dir(subject); path.IsAbs(dir) && s.folders[dir] == nil; dir = path.Dir(dir) {
		s.folders[dir] = hotfix
	}
}

// setter returns the hotfix that a state could take back, if there is one.
func (s *settings) setter(view host.View, instance *state.Instance, digest string, steps []host.Step) *journal.Hotfix {
	same := false
	for _, subject := range append(namesOf(view, instance), pathsOf(steps)...) {
		if set := s.subjects[subject]; set != nil {
			same = digest != "" && set.digest == digest
			if !same {
				return set.hotfix
			}
		}
	}
	if set := s.subjects[idOf(instance.Chunk)]; set != nil && !same { // the hotfix has given it another name, or command
		return set.hotfix
	}
	for _, step := range steps {
		switch step.(type) {
		case host.Remove, host.Move:
			for _, name := range host.PathsOf(step) {
				if hotfix := s.folders[name]; hotfix != nil {
					return hotfix
				}
			}
		}
	}
	return nil
}
