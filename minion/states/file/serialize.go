package file

import (
	"context"
	"strings"

	"kmaster/internal/report"
	"kmaster/internal/saltyaml"
	"kmaster/internal/serial"
	"kmaster/internal/value"
	"kmaster/minion/files"
	"kmaster/minion/host"
	"kmaster/minion/source"
	"kmaster/minion/state"
)

type serialize struct {
	destination
	Dataset       value.Value `arg:"dataset" doc:"The data."`
	DatasetPillar string      `arg:"dataset_pillar" doc:"The pillar key that holds the data."`
	Serializer    string      `arg:"serializer,formatter" doc:"json or yaml."`
	Options       value.Value `arg:"serializer_opts" doc:"A list of settings: indent and sort_keys for JSON, default_flow_style for YAML."`
	Merge         bool        `arg:"merge_if_exists" doc:"Merge the data over what the file holds."`
}

func newSerialize() state.Function {
	return &serialize{destination: newDestination(), Serializer: "yaml"}
}

func (s *serialize) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	spec, err := s.spec(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	s.Serializer = strings.ToLower(strings.TrimSpace(s.Serializer))
	if s.Serializer != "json" && s.Serializer != "yaml" {
		return state.Plan{}, state.Unsupported("serializer", "%s is not supported; there are json and yaml", s.Serializer)
	}
	data, err := s.data(env)
	if err != nil {
		return state.Plan{}, err
	}
	info, err := env.Host.Stat(spec.Path)
	exists := err == nil
	if !exists && !s.Create {
		return notCreated(env, spec.Path), nil
	}
	if exists && s.Merge {
		var differs bool
		if data, differs, err = s.merged(env, spec.Path, data); err != nil || !differs {
			return s.keepText(env, spec, info, err)
		}
	}
	text, err := s.encode(data)
	if err != nil {
		return state.Plan{}, err
	}
	return s.write(ctx, env, spec, source.Found{Content: host.Text(strings.TrimSuffix(text, "\n") + "\n")})
}

// keepText leaves a file that holds the data already as its author wrote it.
func (s *serialize) keepText(env *state.Env, spec files.Spec, info host.Info, err error) (state.Plan, error) {
	var changes report.Changes
	if err == nil {
		var target string
		if target, err = env.Host.Resolve(spec.Path); err == nil {
			changes, err = files.SetAttributes(env, target, info, spec.Owner, spec.Mode)
		}
	}
	return planned(spec.Path, changes, err)
}

func (s *serialize) data(env *state.Env) (value.Value, error) {
	if (s.Dataset == nil) == (s.DatasetPillar == "") {
		return nil, state.Invalid("dataset", "give one of dataset and dataset_pillar")
	}
	if s.Dataset != nil {
		return s.Dataset, nil
	}
	data, found := value.Traverse(env.Renderer.Node().Pillar, s.DatasetPillar, ":")
	if !found {
		return nil, state.Invalid("dataset_pillar", "%s is not set", s.DatasetPillar)
	}
	return data, nil
}

func (s *serialize) merged(env *state.Env, path string, data value.Value) (merged value.Value, differs bool, err error) {
	text, err := env.Host.ReadFile(path)
	if err != nil || strings.TrimSpace(text) == "" {
		return data, true, err
	}
	parse := saltyaml.Load
	if s.Serializer == "json" {
		parse = serial.ParseJSON
	}
	existing, err := parse(path, []byte(text))
	if err != nil || existing == nil {
		return data, true, err
	}
	base, baseIsMapping := value.DeepCopy(existing).(*value.Dict)
	over, overIsMapping := value.DeepCopy(data).(*value.Dict)
	if !baseIsMapping || !overIsMapping {
		return nil, false, state.Invalid("merge_if_exists", "both the file and the dataset must be mappings")
	}
	value.Merge(base, over, false)
	return base, !value.Equal(base, existing), nil
}

func (s *serialize) encode(data value.Value) (string, error) {
	settings := value.NewDict()
	for _, item := range state.OneOrMany(s.Options) {
		setting, ok := item.(*value.Dict)
		if !ok {
			return "", state.Invalid("serializer_opts", "want a list such as - indent: 4")
		}
		settings.Update(setting)
	}
	forJSON := struct {
		Indent   int  `arg:"indent"`
		SortKeys bool `arg:"sort_keys"`
	}{2, true}
	var forYAML struct {
		Flow bool `arg:"default_flow_style"`
	}
	known := map[string]any{"json": &forJSON, "yaml": &forYAML}[s.Serializer]
	rest, err := state.Decode(known, settings)
	switch {
	case err != nil:
		return "", &state.ArgumentError{Name: "serializer_opts", Err: err}
	case rest.Len() > 0:
		return "", state.Unsupported("serializer_opts", "%s is not supported", value.Str(rest.Keys()[0]))
	case s.Serializer == "yaml":
		return serial.YAML(value.DeepCopy(data), serial.YAMLOptions{Flow: forYAML.Flow, SortKeys: true})
	}
	return serial.JSON(data, serial.JSONOptions{SortKeys: forJSON.SortKeys, Indent: forJSON.Indent})
}
