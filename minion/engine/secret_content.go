package engine

import (
	"slices"
	"strings"

	"kmaster/internal/staging"
	"kmaster/internal/value"
	"kmaster/minion/host"
)

// madeFromSecret returns a plan's test of whether some content is made from a secret. That the state's SLS file
// has read one is reason enough to hide a diff, but not to shut out the readers of a file.
func (r *run) madeFromSecret(t *task) func(host.Content) bool {
	before := r.Renderer.SecretReads()
	return func(content host.Content) bool {
		if r.copiesPrivateSecret(t) {
			return true
		}
		text, made := content.Made()
		reads := r.Renderer.SecretReads() != before
		if !made || text == "" || !reads && !t.sensitive {
			return false
		}
		if reads && !t.chunk.IsAny("file.recurse") { // of whose files only some may have read it
			return true
		}
		// Without its NULs, UTF-16 is close enough to what was encoded.
		if r.Renderer.HoldsSecret(text) || r.Renderer.HoldsSecret(strings.ReplaceAll(text, "\x00", "")) {
			return true
		}
		return (reads || !t.chunk.Sensitive || r.derivesFromSecret(t.chunk.Args)) && r.Renderer.DerivesFromSecret(text)
	}
}

func (r *run) derivesFromSecret(v value.Value) bool {
	if dict, ok := v.(*value.Dict); ok {
		return slices.ContainsFunc(dict.Pairs(), r.derivesFromSecret)
	}
	if items, ok := value.AsSequence(v); ok {
		return slices.ContainsFunc(items, r.derivesFromSecret)
	}
	return r.Renderer.DerivesFromSecret(value.Str(v))
}

// copiesPrivateSecret reports whether a source on the node is recorded as holding a secret, and either is private or
// is seen to hold one. The record also has the other files of an SLS file that read a secret.
func (r *run) copiesPrivateSecret(t *task) bool {
	sources := staging.Texts(value.NewList(t.chunk.Args.Get("source"), t.chunk.Args.Get("sources")))
	return slices.ContainsFunc(sources, func(source string) bool {
		if source = strings.TrimPrefix(source, "file://"); !r.isSecret(source) {
			return false
		}
		info, err := r.Host.View().Stat(source)
		if err != nil || !info.IsFile() {
			return false
		}
		if info.Mode&0o004 == 0 {
			return true
		}
		text, err := r.Host.View().ReadFile(source)
		return err == nil && r.Renderer.HoldsSecret(text)
	})
}
