package file

import (
	"context"
	"path"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

type accumulated struct {
	Name     string      `arg:"name" doc:"The accumulator, which several states may share."`
	Filename string      `arg:"filename,required" doc:"The name of the state that takes the text, which this one must name under require_in or watch_in."`
	Text     value.Value `arg:"text,required" doc:"A text, or a list of them. One that the accumulator has already is left out."`
}

// accumulatorsKey is a file's name, under which a run keeps its accumulators.
type accumulatorsKey string

// collection is one accumulator.
type collection struct {
	name   string
	items  []value.Value
	has    map[string]bool
	secret bool // an item is made from a secret
}

// expanded returns a name as its state will see it. If that fails, so does the state.
func expanded(ctx context.Context, env *state.Env, name string) string {
	if full, err := files.Path(ctx, env, "filename", name); err == nil {
		return full
	}
	return name
}

func collectionsOf(env *state.Env, filename string) *[]*collection {
	return host.Accumulator[[]*collection](env.Host.View, accumulatorsKey(path.Clean(filename)))
}

func (a *accumulated) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	taken := false
	for chunk := range env.RequiredBy {
		taken = chunk.Module == "file"
		if taken {
			break
		}
	}
	if !taken {
		return state.Plan{}, arguments.Invalid("filename", "no file state requires this accumulator; name one under require_in or watch_in")
	}
	all := collectionsOf(env, expanded(ctx, env, a.Filename))
	at := slices.IndexFunc(*all, func(c *collection) bool { return c.name == a.Name })
	if at < 0 {
		at, *all = len(*all), append(*all, &collection{name: a.Name, has: map[string]bool{}})
	}
	c := (*all)[at]
	for _, item := range arguments.OneOrMany(a.Text) {
		if written := value.Repr(item); !c.has[written] {
			c.has[written], c.items = true, append(c.items, item)
			c.secret = c.secret || env.MadeFromSecret(host.Text(value.Str(item)))
		}
	}
	return state.Plan{Comment: "The accumulator " + a.Name + " of " + a.Filename + " has the text"}, nil
}

// read returns the items, and passes their secrecy on to the state that reads them.
func (c *collection) read(env *state.Env) []value.Value {
	if c.secret {
		env.Renderer.CountSecretRead()
	}
	return slices.Clone(c.items)
}

// accumulator returns the variable of that name for the template of the file at a path; nil if nothing has been collected.
func accumulator(env *state.Env, filename string) *value.Dict {
	all := *collectionsOf(env, filename)
	if len(all) == 0 {
		return nil
	}
	variable := value.NewDict()
	for _, c := range all {
		variable.Set(c.name, value.NewList(c.read(env)...))
	}
	return variable
}

// withAccumulated adds to a block's content the accumulators that its state requires, or else all of the file's.
func withAccumulated(ctx context.Context, env *state.Env, filename, content string) (string, error) {
	all, required := *collectionsOf(env, expanded(ctx, env, filename)), map[string]bool{}
	for chunk := range env.Required {
		required[chunk.Name] = required[chunk.Name] || chunk.FunctionName() == "file.accumulated"
	}
	if own := slices.DeleteFunc(slices.Clone(all), func(c *collection) bool { return !required[c.name] }); len(own) > 0 {
		all = own
	}
	var text strings.Builder
	text.WriteString(content)
	for _, c := range all {
		for _, item := range c.read(env) {
			line, err := arguments.Scalar(item)
			if err != nil {
				return "", arguments.Invalid("content", "the accumulator %s: %w", c.name, err)
			}
			if text.Len() > 0 {
				text.WriteByte('\n')
			}
			text.WriteString(line)
		}
	}
	return text.String(), nil
}
