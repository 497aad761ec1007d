package engine

import (
	"slices"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/preview"
	"kmaster/minion/state"
)

// madeFromSecret returns a plan's test of whether some content may be made from a secret. No search finds every form
// of one, so the content of a sensitive state counts unless it, or all that it is made from, is seen to be plain.
func (r *run) madeFromSecret(t *task, env *state.Env) func(host.Content) bool {
	return func(content host.Content) bool {
		if r.copiesPrivateSecret(t) {
			return true
		}
		text, made := content.Made()
		switch {
		case !made || text == "":
			return false
		case r.Renderer.SecretReads() != env.EarlierSecretReads:
			return true
		case !t.sensitive:
			return false
		}
		// Without its NULs, UTF-16 is close enough to what was encoded.
		if r.Renderer.HoldsSecret(text) || r.Renderer.HoldsSecret(strings.ReplaceAll(text, "\x00", "")) {
			return true
		}
		return t.chunk.Sensitive && !r.hasPlainInputs(t) && !r.Renderer.SpellsOut(text)
	}
}

// notContent is the arguments that say where content comes from or goes, and not what it is.
var notContent = []string{
	"source", "sources", "source_hash", "source_hashes", "contents_pillar", "contents_grains", "dataset_pillar",
	"user", "group", "dir_mode", "env",
}

// hasPlainInputs reports whether all that a state's arguments can put into a file is spelt out.
func (r *run) hasPlainInputs(t *task) bool {
	for key, v := range t.chunk.Args.All() {
		name := value.Str(key)
		variables, isMapping := v.(*value.Dict)
		switch {
		case isCommon(name), slices.Contains(notContent, name):
		case isMapping && t.hasTemplate() && (name == "context" || name == "defaults"):
			for variable, given := range variables.All() {
				if r.mayBeSecret(given) && r.templateReads(t, value.Str(variable)) != no {
					return false
				}
			}
		case r.mayBeSecret(v):
			return false
		}
	}
	return t.chunk.IsAny("file", "ini") || !r.mayBeSecret(t.chunk.Name) // for those two it is the path
}

func (r *run) mayBeSecret(v value.Value) bool {
	switch v := v.(type) {
	case nil, bool:
		return false
	case value.Secret:
		return true
	case *value.Dict:
		return slices.ContainsFunc(v.Pairs(), r.mayBeSecret)
	}
	if items, ok := value.AsSequence(v); ok {
		return slices.ContainsFunc(items, r.mayBeSecret)
	}
	return r.Renderer.HoldsSecret(value.Str(v)) || !r.Renderer.SpellsOut(value.Str(v))
}

// copiesPrivateSecret reports whether a source on the node is recorded as holding a secret, and either is private or
// is seen to hold one. The record also has the other files of an SLS file that read a secret.
func (r *run) copiesPrivateSecret(t *task) bool {
	sources := preview.Texts(value.NewList(t.chunk.Args.Get("source"), t.chunk.Args.Get("sources")))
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
