package workflow

import (
	"errors"
	"slices"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
)

// Templates get the texts of an event escaped; see render.UnescapeValue. They are unescaped here, once it is settled
// which argument each belongs to.

// naming are the arguments that choose nodes, files or code. An event can put only plain words into them.
var naming = []string{"tgt", "tgt_type", "expr_form", "sls", "mods", "top", "fail_minions", "id_list"}

// unescapeChunk returns a copy of a state with the event's own characters, except in the arguments of a call.
func (c *compiler) unescapeChunk(escaped *sls.Chunk) *sls.Chunk {
	if c.Event == nil {
		return escaped
	}
	chunk := *escaped
	chunk.ID, chunk.Name = render.UnescapeText(chunk.ID), render.UnescapeText(chunk.Name)
	if name := chunk.FunctionName(); name == functionDefinition.Name || name == waitDefinition.Name {
		_, err := render.UnescapeName(escaped.Name)
		c.report(escaped, inArgument("name", err))
	}
	var err error
	chunk.Args, err = c.unescapeArguments(escaped.Args, "arg", "kwarg")
	c.report(escaped, err)
	return &chunk
}

func (c *compiler) unescapeArguments(escaped *value.Dict, except ...string) (*value.Dict, error) {
	if c.Event == nil {
		return escaped, nil
	}
	args := value.NewDict()
	var faults []error
	for key, v := range escaped.All() {
		name := value.Str(key)
		var err error
		if name != render.UnescapeText(name) {
			err = errors.New("an event cannot name an argument")
		}
		if slices.Contains(naming, name) {
			for _, text := range value.Texts(v) {
				if _, fault := render.UnescapeName(text); fault != nil {
					err = fault
				}
			}
			if err == nil && name != "id_list" { // to wait for more nodes does nothing to them
				err = c.renderer.CheckEventList(v)
			}
		}
		if err == nil && !slices.Contains(except, name) {
			v, err = render.UnescapeValue(v)
		}
		args.Set(key, v)
		faults = append(faults, inArgument(name, err))
	}
	return args, errors.Join(faults...)
}

// unescapeCall is called after key=value has been told from a positional argument, so an event cannot add a keyword.
func (c *compiler) unescapeCall(call *Call) (err error) {
	if c.Event == nil {
		return nil
	}
	for i, v := range call.Args {
		if call.Args[i], err = render.UnescapeValue(v); err != nil {
			return inArgument("arg", err)
		}
	}
	call.Kwargs, err = c.unescapeArguments(call.Kwargs)
	return err
}

// inArgument places an error, which may be nil, at an argument.
func inArgument(name string, err error) error {
	if err == nil {
		return nil
	}
	return &arguments.Error{Name: name, Err: err}
}
