package funcs_test

import (
	"testing"

	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/value"
)

func TestAddingFunctionsLeavesARegistryAsItIs(t *testing.T) {
	pure := funcs.PureFunctions()
	own := pure.With(funcs.Definition{Name: "test.ping", Aliases: []string{"own.ping"}, New: funcs.Defaults(struct{}{})})
	if pure.Has("own.ping") || pure.Lookup("test.ping").Effect != funcs.Pure {
		t.Error("the first registry has changed")
	}
	if d := own.Lookup("own.ping"); d == nil || d.Name != "own.ping" || own.Lookup("test.ping").Effect != funcs.ChangesHost {
		t.Errorf("the alias is %v, and the function %v", d, own.Lookup("test.ping"))
	}
	if templates := own.InTemplates(); templates.Has("own.ping") || !templates.Has("pillar.get") {
		t.Errorf("a function that declares no effect must be kept from templates, which have %q", templates.Names())
	}
}

func TestEachCallStartsFromTheDefaults(t *testing.T) {
	env := &funcs.Env{Pillar: value.NewDict()}
	for _, call := range []struct {
		args []value.Value
		want value.Value
	}{{[]value.Value{"a", 1}, 1}, {[]value.Value{"a"}, ""}} {
		bound, err := funcs.PureFunctions().Lookup("pillar.get").Bind(call.args, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := bound.(funcs.Evaluator).Evaluate(t.Context(), env); got != call.want || err != nil {
			t.Errorf("%v gave %v, %v", call.args, got, err)
		}
	}
}

func TestAMasterCanAnswerEveryFunctionOfTheMine(t *testing.T) {
	for _, name := range funcs.MineFunctions().Names() {
		if _, ok := funcs.MineFunctions().Lookup(name).New().(funcs.FromGrains); !ok {
			t.Errorf("%s has no FromGrains", name)
		}
	}
}
