package engine

import (
	"path"

	"kmaster/internal/report"
	"kmaster/internal/value"
	"kmaster/minion/state"
)

// hideSecrets hides the diffs of each state that read a secret, and of every other state on the same file or a copy
// of it. Masking is not enough for those: the lines around an edit may hold a secret that is encoded, or out of date.
func (r *run) hideSecrets() {
	secret := map[string]bool{}
	for _, t := range r.tasks {
		if t.sensitive && path.IsAbs(t.chunk.Name) && t.chunk.Function != "directory" {
			secret[r.fileOf(t.chunk.Name)] = true
		}
	}
	for _, t := range r.finished {
		for _, source := range state.OneOrMany(t.chunk.Args.Get("source")) {
			if name, isText := value.AsString(source); isText && r.isSecret(secret, name) {
				secret[r.fileOf(t.chunk.Name)] = true
			}
		}
	}
	for _, t := range r.finished {
		if len(t.result.changes) > 0 && (t.sensitive || r.isSecret(secret, t.chunk.Name)) {
			hideDiffs(t.result.changes)
		}
	}
}

// isSecret reports whether a path, or a folder above it, is among the secret ones.
func (r *run) isSecret(secret map[string]bool, name string) bool {
	if len(secret) == 0 || !path.IsAbs(name) {
		return false
	}
	for name = r.fileOf(name); name != "/"; name = path.Dir(name) {
		if secret[name] {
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

// hideDiffs replaces every diff, old side included.
func hideDiffs(changes report.Changes) {
	for key, change := range changes {
		if nested, ok := change.(report.Changes); ok {
			hideDiffs(nested)
		} else if key == "diff" {
			changes[key] = "<hidden: a secret was used>"
		}
	}
}
