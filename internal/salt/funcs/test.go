package funcs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math/big"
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
		{Name: "test.random_hash", Aliases: []string{"test.rand_str"}, Summary: "Returns the hash of a random number.", Effect: Pure, New: Defaults(hashOfRandom{Size: 9999999999})},
		{Name: "test.exception", Summary: "Fails with a message.", Effect: Pure, New: Defaults(raise{Message: "Test Exception"})},
	}
	for i := range definitions {
		definitions[i].IgnoresGrains = true
	}
	return append(definitions, Definition{
		Name: "test.version", Summary: "Returns the version of Salt that the node behaves as.", Effect: Pure, New: Defaults(saltVersion{}),
		DependsOn: func(p Partial, _ arguments.Given) string { return p.grain("saltversion") },
	}, Definition{
		Name: "test.provider", Summary: "Returns the name of the file that Salt has for a module such as service or pkg.", Effect: Pure, New: Defaults(provider{}),
		DependsOn: func(p Partial, _ arguments.Given) string { return p.grain("os_family") },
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

// Salt's files for the modules that have one for each system. That of pkg depends on the family.
var (
	providers = map[string]string{
		"service": "systemd_service", "user": "useradd", "group": "groupadd", "shadow": "linux_shadow", "sysctl": "linux_sysctl", "cmd": "cmdmod",
	}
	providersByFamily = map[string]map[string]string{"pkg": {"Debian": "aptpkg", "RedHat": "yumpkg", "Suse": "zypperpkg"}}
)

type provider struct {
	Module string `arg:"module,required"`
}

func (p *provider) Evaluate(_ context.Context, env *Env) (value.Value, error) {
	name := cmp.Or(providers[p.Module], providersByFamily[p.Module][value.Str(env.Grains.Get("os_family"))])
	if name == "" {
		return nil, fmt.Errorf("the provider of %s is not known here; to learn whether a function exists, test 'module.function' in salt", p.Module)
	}
	return name, nil
}

type hashOfRandom struct {
	Size int    `arg:"size"`
	Type string `arg:"hash_type"`
}

func (r *hashOfRandom) Evaluate(ctx context.Context, env *Env) (value.Value, error) {
	if r.Size < 0 {
		return nil, errors.New("size cannot be negative")
	}
	number, err := rand.Int(rand.Reader, new(big.Int).Add(big.NewInt(int64(r.Size)), big.NewInt(1)))
	if err != nil {
		return nil, err
	}
	return (&digest{number.String(), cmp.Or(r.Type, "sha256")}).Evaluate(ctx, env)
}
