package engine

import (
	"path"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// secretFiles is what a run knows about the files that hold secrets. The journal has those of earlier runs.
type secretFiles struct {
	files map[string]bool    // that a state of this run gives a secret, folders of file.recurse included
	wrote map[*task][]string // the files whose content each state replaces

	closed map[string]bool // the files and folders that were not open to everyone when a state of this run changed them
}

// trackSecrets notes the files into which a plan may put a secret. The host syncs the journal before it writes them.
func (r *run) trackSecrets(t *task, env *state.Env) {
	if r.Mode == Preview {
		return
	}
	if r.secrets.wrote == nil {
		r.secrets.files, r.secrets.wrote = map[string]bool{}, map[*task][]string{}
	}
	var written []string
	for _, step := range env.Host.Steps() {
		switch step := step.(type) {
		case host.WriteFile:
			written = append(written, step.Path)
		case host.Move:
			written = append(written, step.To)
		}
	}
	if len(written) > 0 {
		r.secrets.wrote[t] = append(r.secrets.wrote[t], written...)
	}
	// An edit keeps what the file had, and may leave a backup of it.
	if !env.Sensitive() && !r.copiesSecret(t) && (t.WritesWhole() || !r.isSecret(t.Chunk.Name)) {
		return
	}
	if t.namesContent() {
		name := r.fileOf(t.Chunk.Name)
		r.secrets.files[name] = true
		if info, err := r.Host.View().Lstat(name); err == nil && !info.IsDir() {
			written = append(written, name) // it may hold the secret already
		}
	}
	for _, name := range written {
		r.secrets.files[name] = true
		if !r.Mode.IsDry() {
			r.Journal.NoteSecret(name)
		}
	}
}

// namesContent reports whether a task's name is a path at or below which it may put text.
func (t *task) namesContent() bool {
	return t.NamesPath() && (t.Makes != state.Folder || t.Writing != state.NoText)
}

func (r *run) copiesSecret(t *task) bool { return slices.ContainsFunc(t.LocalSources(), r.isSecret) }

// isSecret reports whether a path holds a secret now, or did after an earlier run.
func (r *run) isSecret(name string) bool {
	remembered := r.Journal != nil && r.Journal.HasSecrets()
	if len(r.secrets.files) == 0 && !remembered || !path.IsAbs(name) {
		return false
	}
	for name = r.fileOf(name); name != "/"; name = path.Dir(name) {
		if r.secrets.files[name] || remembered && r.Journal.HoldsSecret(name) {
			return true
		}
	}
	return false
}

func (r *run) fileOf(name string) string {
	if resolved, err := r.Host.View().Resolve(name); err == nil {
		return resolved
	}
	return path.Clean(name)
}

// forgetSecrets drops the record of each file that is gone, or that has been replaced whole by one without a secret.
func (r *run) forgetSecrets() {
	if r.Mode.IsDry() || len(r.errors) > 0 || !r.Host.Settled() {
		return
	}
	for t, written := range r.secrets.wrote {
		for _, name := range written {
			if r.leftNoSecret(t, name) {
				r.Journal.ForgetSecret(name)
			}
		}
	}
	for _, name := range r.Journal.Secrets() {
		if _, err := r.Host.View().Lstat(name); host.IsMissing(err) {
			r.Journal.ForgetSecret(name)
		}
	}
}

// leftNoSecret reports whether a task has replaced all of a file that it wrote, with no secret.
func (r *run) leftNoSecret(t *task, name string) bool {
	return t.result != nil && t.result.status == report.Changed && t.WritesWhole() && !r.secrets.files[name] && !t.Merges()
}

// lostSecret reports whether this run has taken the secret out of a file, which the journal learns only at its end.
func (r *run) lostSecret(name string) bool {
	name = r.fileOf(name)
	for t, written := range r.secrets.wrote {
		if slices.Contains(written, name) && r.leftNoSecret(t, name) {
			return true
		}
	}
	return false
}
