package file

import (
	"context"
	"encoding/base64"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

type decode struct {
	Name   string `arg:"name" doc:"The file's absolute path."`
	Data   string `arg:"encoded_data" doc:"The content, in Base64."`
	Pillar string `arg:"contents_pillar" doc:"The pillar key that holds the content, in Base64."`
}

func (d *decode) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	name, err := files.Absolute("name", d.Name)
	if err != nil {
		return state.Plan{}, err
	}
	content, err := d.content(env)
	if err != nil {
		return state.Plan{}, err
	}
	// What is kept in Base64 is often a key, and Salt shows none of it either.
	changes, err := files.Put(env, files.Spec{Path: name, HideDiff: true}, content)
	return planned(name, changes, err)
}

func (d *decode) content(env *state.Env) (host.Content, error) {
	argument, encoded := "encoded_data", d.Data
	if (d.Data == "") == (d.Pillar == "") {
		return host.Content{}, arguments.Invalid(argument, "give one of encoded_data and contents_pillar")
	}
	if d.Pillar != "" {
		argument = "contents_pillar"
		found, _ := value.Traverse(env.Renderer.Node().Pillar, d.Pillar, ":")
		encoded, _ = value.AsString(found)
		if encoded == "" {
			return host.Content{}, arguments.Invalid(argument, "%s is not set to a text", d.Pillar)
		}
	}
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(encoded), ""))
	if err != nil {
		return host.Content{}, &arguments.Error{Name: argument, Err: err}
	}
	return host.Text(string(data)), nil
}
