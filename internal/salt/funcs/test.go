package funcs

import (
	"context"
	"errors"
	"slices"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
)

func testFunctions() []Definition {
	definitions := []Definition{
		{Name: "test.ping", Summary: "Returns True, from a node that is there.", Effect: Pure, InMine: true, New: Defaults(constant{true})},
		{Name: "test.true", Summary: "Returns True.", Effect: Pure, New: Defaults(constant{true})},
		{Name: "test.false", Summary: "Returns False.", Effect: Pure, New: Defaults(constant{false})},
		{Name: "test.echo", Summary: "Returns a text.", Effect: Pure, New: Defaults(echo{}), DependsOn: onNoInput},
		{Name: "test.kwarg", Summary: "Returns its keyword arguments.", Effect: Pure, New: Defaults(echoKeywords{})},
		{Name: "test.arg", Aliases: []string{"test.arg_clean"}, Summary: "Returns its arguments.", Effect: Pure, New: Defaults(echoArguments{})},
		{Name: "test.exception", Summary: "Fails with a message.", Effect: Pure, New: Defaults(raise{Message: "Test Exception"})},
	}
	for i := range definitions {
		definitions[i].IgnoresGrains = true
	}
	return append(definitions, Definition{
		Name: "test.version", Summary: "Returns the version of Salt that the node behaves as.", Effect: Pure, New: Defaults(saltVersion{}),
		DependsOn: func(p Partial, _ arguments.Given) string { return p.grain("saltversion") },
	})
}

type constant struct{ answer bool }

func (c *constant) Evaluate(context.Context, *Env) (value.Value, error) { return c.answer, nil }

func (c *constant) FromGrains(*value.Dict) value.Value { return c.answer }

type echo struct {
	Text value.Value `arg:"text,required"`
}

func (e *echo) Evaluate(context.Context, *Env) (value.Value, error) { return e.Text, nil }

type echoArguments struct {
	Positional []value.Value `arg:"*"`
	Keywords   *value.Dict   `arg:"**"`
}

func (e *echoArguments) Evaluate(context.Context, *Env) (value.Value, error) {
	return value.NewDict("args", value.Tuple(slices.Clone(e.Positional)), "kwargs", e.Keywords), nil
}

type echoKeywords struct {
	Keywords *value.Dict `arg:"**"`
}

func (e *echoKeywords) Evaluate(context.Context, *Env) (value.Value, error) { return e.Keywords, nil }

type saltVersion struct{}

func (*saltVersion) Evaluate(_ context.Context, env *Env) (value.Value, error) {
	return env.Grains.Get("saltversion"), nil
}

type raise struct {
	Message string `arg:"message"`
}

func (r *raise) Evaluate(context.Context, *Env) (value.Value, error) {
	return nil, errors.New(r.Message)
}
