package journal

import (
	"maps"
	"slices"
)

// NoteSecret records that a file holds a secret, or is about to. It is durable after the next Sync.
func (j *Journal) NoteSecret(path string) {
	if !j.secrets[path] {
		j.add(record{Secret: path})
	}
}

// ForgetSecret undoes NoteSecret, once the secret has left the disk.
func (j *Journal) ForgetSecret(path string) {
	if j.secrets[path] {
		j.add(record{Plain: path})
	}
}

// HoldsSecret reports whether a file is recorded as holding a secret.
func (j *Journal) HoldsSecret(path string) bool { return j.secrets[path] }

// HasSecrets reports whether any file is.
func (j *Journal) HasSecrets() bool { return len(j.secrets) > 0 }

// Secrets lists the files that hold a secret.
func (j *Journal) Secrets() []string { return slices.Sorted(maps.Keys(j.secrets)) }
