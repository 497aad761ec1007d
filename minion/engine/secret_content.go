package engine

import (
	"slices"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// madeFromSecret returns a plan's test of whether some content may be made from a secret. No search finds every form
// of one, so the content of a sensitive state counts unless it, or all that it is made from, is seen to be plain.
func (r *run) madeFromSecret(t *task, env *state.Env) func(host.Content) bool {
	return func(content host.Content) bool {
		if r.copiesPrivateSecret(t) {
			return true
		}
		text, made := content.Generated()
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
		return t.Chunk.Sensitive && !r.hasPlainInputs(t) && !r.Renderer.SpellsOut(text)
	}
}

// notContent is the roles of the arguments that say where content comes from or goes, and not what it is.
const notContent = state.SourceRoles | state.Checksum | state.PillarKeys | state.GrainsKeys | state.OwnerRoles | state.FolderMode

// hasPlainInputs reports whether all that a state's arguments can put into a file is spelt out.
func (r *run) hasPlainInputs(t *task) bool {
	for key, v := range t.Chunk.Args.All() {
		name := value.Str(key)
		variables, isMapping := v.(*value.Dict)
		switch {
		case isCommon(name), name == "env", t.RoleOf(name).Is(notContent): // env is for guards
		case isMapping && t.hasTemplate() && t.RoleOf(name).Is(state.Variables|state.Defaults):
			for variable, given := range variables.All() {
				if r.mayBeSecret(given) && r.templateReads(t, value.Str(variable)) != no {
					return false
				}
			}
		case r.mayBeSecret(v):
			return false
		}
	}
	return t.Subject == state.File || !r.mayBeSecret(t.Chunk.Name)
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
	return slices.ContainsFunc(t.LocalSources(), func(source string) bool {
		if !r.isSecret(source) || r.lostSecret(source) {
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
