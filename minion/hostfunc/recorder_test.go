package hostfunc_test

import (
	"context"
	"testing"

	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
)

type answering struct {
	Key value.Value `arg:"key"`

	answer value.Value
}

func (a *answering) Read(context.Context, *hostfunc.Env) (value.Value, error) { return a.answer, nil }

func TestOnlyAnswersThatHoldNoSecretAreRecorded(t *testing.T) {
	define := func(name string, recorded bool, answer value.Value) funcs.Definition {
		return funcs.Definition{Name: name, Effect: funcs.ReadsHost, Recorded: recorded, New: funcs.Defaults(answering{answer: answer})}
	}
	functions := funcs.Registry{}.With(
		define("a.fact", true, "x"), define("a.text", false, "y"), define("a.number", false, 1), define("a.secret", true, "hunter22"),
		funcs.Definition{Name: "a.change"},
	)
	recorder := &hostfunc.Recorder{Node: hostfunc.NewNode(functions, host.Blank(), hostfunc.Run{})}
	recorder.Renderer = render.New(tree.FromList(nil), render.Node{Pillar: value.NewDict("p", value.NewSecret("hunter22")), Host: recorder}, nil)
	got, err := recorder.Renderer.Text(t.Context(), "t",
		"{{ salt.a.fact(), salt.a.fact(), salt.a.text(), salt.a.number(), salt.a.secret(), salt.a.fact(pillar.p), 'a.change' in salt }}", nil)
	if want := "('x', 'x', 'y', 1, 'hunter22', 'x', False)"; got != want || err != nil {
		t.Fatalf("got %s, %v", got, err)
	}
	const want = `[{"fun": "a.fact", "args": [], "kwargs": {}, "return": "x"},{"fun": "a.number", "args": [], "kwargs": {}, "return": 1},` +
		`{"fun": "a.change", "absent": true}]`
	if recorder.JSON() != want {
		t.Errorf("recorded %s", recorder.JSON())
	}
}
