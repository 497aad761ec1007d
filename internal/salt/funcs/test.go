package funcs

import (
	"context"
	"errors"
	"slices"

	"kmaster/internal/salt/value"
)

func testFunctions() []Definition {
	definitions := []Definition{
		{Name: "test.ping", Summary: "Returns True, from a node that is there.", Effect: Pure, InMine: true, New: Defaults(constant{true})},
		{Name: "test.true", Summary: "Returns True.", Effect: Pure, New: Defaults(constant{true})},
		{Name: "test.false", Summary: "Returns False.", Effect: Pure, New: Defaults(constant{false})},
		{Name: "test.echo", Summary: "Returns a text.", Effect: Pure, New: Defaults(echo{}), DependsOn: onNoInput},
		{Name: "test.arg", Summary: "Returns its arguments.", Effect: Pure, New: Defaults(echoArguments{})},
		{Name: "test.exception", Summary: "Fails with a message.", Effect: Pure, New: Defaults(raise{Message: "Test Exception"})},
	}
	for i := range definitions {
		definitions[i].IgnoresGrains = true
	}
	return definitions
}

type constant struct{ answer bool }

func (c *constant) Evaluate(context.Context, *Env) (value.Value, error) { return c.answer, nil }

func (c *constant) FromGrains(*value.Dict) value.Value { return c.answer }

type echo struct {
	Text string `arg:"text,required"`
}

func (e *echo) Evaluate(context.Context, *Env) (value.Value, error) { return e.Text, nil }

type echoArguments struct {
	Positional []value.Value `arg:"*"`
	Keywords   *value.Dict   `arg:"**"`
}

func (e *echoArguments) Evaluate(context.Context, *Env) (value.Value, error) {
	return value.NewDict("args", value.Tuple(slices.Clone(e.Positional)), "kwargs", e.Keywords), nil
}

type raise struct {
	Message string `arg:"message"`
}

func (r *raise) Evaluate(context.Context, *Env) (value.Value, error) {
	return nil, errors.New(r.Message)
}
