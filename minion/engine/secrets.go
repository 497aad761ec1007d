package engine

import (
	"maps"
	"path"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

const hiddenText = "<hidden: a secret was used>"

// secrecy is what a run knows about the files that hold secrets. The journal has those of earlier runs.
type secrecy struct {
	files map[string]bool    // that a state of this run gives a secret, folders of file.recurse included
	wrote map[*task][]string // the files whose content each state replaces

	closed map[string]bool // the files and folders that were not open to everyone when a state of this run changed them
}

// label returns a state's ID as it may be shown.
func (r *run) label(chunk *sls.Chunk) string {
	if chunk.Sensitive && r.Mode != Preview {
		return r.Renderer.Scrub(chunk.ID)
	}
	return chunk.ID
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

// hideSecrets hides the diffs of each state that read a secret, and of every other state on a file that has or had one.
// Masking is not enough for those: the lines around an edit may hold a secret that is encoded, or out of date.
// All else that such a state reports is scrubbed.
func (r *run) hideSecrets() {
	if r.Mode == Preview {
		return // nothing of the results is shown
	}
	for _, t := range r.finished { // while their names are whole
		r.markPrivate(t)
	}
	for _, t := range r.tasks { // a guard may have kept it from planning
		if t.sensitive && r.secrets.files != nil && t.namesContent() {
			r.secrets.files[r.fileOf(t.Chunk.Name)] = true
		}
	}
	files := slices.Collect(maps.Keys(r.secrets.files))
	if r.Journal != nil {
		files = append(files, r.Journal.Secrets()...)
	}
	if len(files) == 0 && r.Renderer.SecretReads() == 0 {
		return
	}
	names := r.nameMask()
	for _, t := range r.finished {
		t.result.comment = names.Replace(t.result.comment)
		if t.sensitive || r.touchesSecret(t, files) {
			t.result.comment = r.Renderer.Scrub(t.result.comment)
			t.result.changes = r.conceal(t.result.changes)
			if t.FormerValue != "" && t.result.changes[t.FormerValue] != nil {
				t.result.changes[t.FormerValue] = hiddenText
			}
		}
	}
	r.forgetSecrets()
	r.errors, r.warnings = r.Renderer.ScrubProblems(r.errors.Err()), r.Renderer.ScrubProblems(r.warnings.Err())
	for _, t := range r.finished {
		if t.Chunk.Sensitive {
			shown, scrub := *t.Chunk, r.Renderer.Scrub
			shown.ID, shown.Name, shown.Module, shown.Function = t.label, scrub(shown.Name), scrub(shown.Module), scrub(shown.Function)
			t.shown = &shown
		}
	}
}

// nameMask scrubs the IDs and names of sensitive states where other states mention them.
func (r *run) nameMask() *strings.Replacer {
	var pairs []string
	for _, t := range r.tasks {
		for _, text := range []string{t.Chunk.ID, t.Chunk.Name} {
			if t.Chunk.Sensitive && r.Renderer.Scrub(text) != text {
				pairs = append(pairs, text, r.Renderer.Scrub(text))
			}
		}
	}
	return strings.NewReplacer(pairs...)
}

// touchesSecret reports whether a state writes or copies one of the secret files, or has a command or a call that names one.
func (r *run) touchesSecret(t *task, files []string) bool {
	if len(t.result.changes) == 0 && t.result.succeeded() {
		return false
	}
	return r.isSecret(t.Chunk.Name) || r.copiesSecret(t) || slices.ContainsFunc(r.secrets.wrote[t], r.isSecret) ||
		(t.Subject == state.Call || t.RunsCommand()) && namesAny(t.Chunk, files)
}

func namesAny(chunk *sls.Chunk, files []string) bool {
	return slices.ContainsFunc(value.Texts(value.NewList(chunk.Name, chunk.Args)), func(text string) bool {
		return slices.ContainsFunc(files, func(file string) bool { return strings.Contains(text, file) })
	})
}

// conceal replaces every diff, old side included, and scrubs the rest.
func (r *run) conceal(changes report.Changes) report.Changes {
	if len(changes) == 0 {
		return changes
	}
	concealed := make(report.Changes, len(changes))
	for key, change := range changes {
		if _, nested := change.(report.Changes); key == "diff" && !nested {
			concealed[key] = hiddenText
		} else {
			concealed[r.Renderer.Scrub(key)] = r.concealChange(change)
		}
	}
	return concealed
}

func (r *run) concealChange(change any) any {
	switch change := change.(type) {
	case string:
		return r.Renderer.Scrub(change)
	case report.Changes:
		return r.conceal(change)
	case []string:
		return concealEach(r, change)
	case []any:
		return concealEach(r, change)
	}
	return change
}

func concealEach[T any](r *run, changes []T) []any {
	concealed := make([]any, len(changes))
	for i, change := range changes {
		concealed[i] = r.concealChange(change)
	}
	return concealed
}

// forgetSecrets drops the record of each file that is gone, or that has been replaced whole by one without a secret.
func (r *run) forgetSecrets() {
	if r.Mode.IsDry() || len(r.errors) > 0 || !r.Host.Settled() {
		return
	}
	for t, written := range r.secrets.wrote {
		for _, name := range written {
			if t.result != nil && t.result.status == report.Changed && t.WritesWhole() &&
				!r.secrets.files[name] && !t.Merges() {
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
