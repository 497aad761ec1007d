package hostfunc_test

import (
	"strings"
	"testing"

	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
)

func TestAFunctionIsUndefinedUntilItsProgramIsInstalled(t *testing.T) {
	lacking := "psql"
	functions := funcs.Registry{}.With(funcs.Definition{
		Name: "a.b", Effect: funcs.ReadsHost, New: funcs.Defaults(answering{answer: 1}), Needs: func(_, _ *value.Dict) string { return lacking },
	})
	renderer := render.New(tree.FromList(nil), render.Node{Host: hostfunc.NewNode(functions, host.Blank(), hostfunc.Run{})}, nil)
	const asks = "{{ 'a.b' in salt, salt.get('a.b') is none, salt['a.b'] is defined }}"
	if got, err := renderer.Text(t.Context(), "t", asks, nil); got != "(False, True, False)" {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := renderer.Text(t.Context(), "t", "{{ salt['a.b']() }}", nil); err == nil || !strings.Contains(err.Error(), "needs the program psql") {
		t.Errorf("a call in a template: %v", err)
	}
	if _, err := renderer.Call(t.Context(), render.Call{Function: "a.b"}); !host.IsMissing(err) {
		t.Errorf("a call in a guard: %v", err)
	}
	lacking = ""
	if got, err := renderer.Text(t.Context(), "t", asks, nil); got != "(True, False, True)" {
		t.Errorf("got %s, %v", got, err)
	}
}
