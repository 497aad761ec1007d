package state_test

import (
	"slices"
	"strings"
	"testing"

	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/modules"
	"kmaster/minion/state"
)

func instance(function, name string, args ...value.Value) *state.Instance {
	module, function, _ := strings.Cut(function, ".")
	return new(modules.Catalog().Instance(&sls.Chunk{Module: module, Function: function, Name: name, Args: value.NewDict(args...)}))
}

func TestAFunctionThatIsLackingHasItsModulesSubjectAndTheUsualRoles(t *testing.T) {
	patch := instance("file.patch", "/etc/f", "source", value.NewList(" file:///root/p", "salt://p", "/root/q"))
	if patch.Subject != state.File || patch.WritesWhole() || !slices.Equal(patch.LocalSources(), []string{"/root/p", "/root/q"}) {
		t.Errorf("file.patch: %+v, %q", *patch.Traits, patch.LocalSources())
	}
	if patch.PrivateText || !instance("cron.other", "x").PrivateText {
		t.Error("only what holds for a whole module is passed on")
	}
	if instance("cmd.call", "/bin/true").NamesPath() {
		t.Error("a command counts as a path")
	}
	user := instance("mongodb_user.present", "/x", "password", "p")
	if !user.Has(state.Password) || !user.NamesPath() || user.Kind() != state.Describes || user.Merges() {
		t.Errorf("mongodb_user.present: %+v", *user.Traits)
	}
}

func TestADefinitionOverridesTheUsualRole(t *testing.T) {
	if instance("file.line", "/f", "mode", "ensure").Has(state.OwnMode) || !instance("file.managed", "/f", "mode", 600).Has(state.OwnMode) {
		t.Error("only the mode of file.managed is a file's mode")
	}
	if instance("file.managed", "/f", "mode", nil).Has(state.OwnMode) {
		t.Error("a null counts as given")
	}
}

func TestArgumentsDecideSomeTraitsAsTheFunctionReadsThem(t *testing.T) {
	for want, kinds := range map[state.Kind][]*state.Instance{
		state.Acts:      {instance("file.touch", "/f"), instance("cmd.run", "true"), instance("pkg.installed", "a", "reinstall", true)},
		state.Describes: {instance("file.touch", "/f", "mtime", 1), instance("pkg.installed", "a"), instance("file.touch", "/f", "atime", "bad", "mtime", 1)},
		state.Follows:   {instance("pkg.latest", "a"), instance("pkg.installed", "a", "version", "latest")},
	} {
		for _, s := range kinds {
			if got := s.Kind(); got != want {
				t.Errorf("%s %s: kind %d, want %d", s.Chunk.FunctionName(), value.Repr(s.Chunk.Args), got, want)
			}
		}
	}
	for given, want := range map[value.Value]bool{true: true, "yes": true, false: false, 0: false, nil: false} {
		if got := instance("file.serialize", "/f", "merge_if_exists", given).Merges(); got != want {
			t.Errorf("merge_if_exists: %v: merges is %t", given, got)
		}
	}
	if !instance("file.managed", "/f", "replace", 0).KeepsText() || instance("file.managed", "/f").KeepsText() {
		t.Error("only a false replace keeps the text")
	}
}
