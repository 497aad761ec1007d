package file

import (
	"context"
	"fmt"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
)

type serialize struct {
	destination
	Dataset       value.Value `arg:"dataset" doc:"The data."`
	DatasetPillar string      `arg:"dataset_pillar" doc:"The pillar key that holds the data."`
	Serializer    string      `arg:"serializer,formatter" doc:"json, yaml, toml or configparser."`
	Options       value.Value `arg:"serializer_opts" doc:"A list of settings: indent and sort_keys; separators and ensure_ascii for JSON; default_flow_style, explicit_start, explicit_end, width and allow_unicode for YAML."`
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
	if s.Mode.Keep {
		return state.Plan{}, arguments.Invalid("mode", "keep needs a source")
	}
	format, err := newSerializer(s.Serializer, s.Options)
	if err != nil {
		return state.Plan{}, err
	}
	if _, isTOML := format.(*tomlFormat); isTOML && s.Merge {
		return state.Plan{}, errTOMLMerge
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
		data, differs, err = s.merged(env, format, spec.Path, data)
		if err != nil || !differs {
			return s.keepText(env, spec, info, err)
		}
	}
	text, err := format.write(data)
	if err == nil {
		text, err = s.Encoding.Encode(text, s.OnError)
	}
	if err != nil {
		return state.Plan{}, err
	}
	return s.write(ctx, env, spec, source.Found{Content: host.Text(text)})
}

// keepText leaves a file that holds the data already as its author wrote it.
func (s *serialize) keepText(env *state.Env, spec files.Spec, info host.Info, err error) (state.Plan, error) {
	var changes report.Changes
	if err == nil {
		var target string
		target, err = env.Host.Resolve(spec.Path)
		if err == nil {
			changes, err = files.SetAttributes(env, target, info, spec.Owner, spec.Mode)
		}
	}
	return planned(spec.Path, changes, err)
}

func (s *serialize) data(env *state.Env) (value.Value, error) {
	if (s.Dataset == nil) == (s.DatasetPillar == "") {
		return nil, arguments.Invalid("dataset", "give one of dataset and dataset_pillar")
	}
	if s.Dataset != nil {
		return s.Dataset, nil
	}
	data, found := value.Traverse(env.Renderer.Node().Pillar, s.DatasetPillar, ":")
	if !found {
		return nil, arguments.Invalid("dataset_pillar", "%s is not set", s.DatasetPillar)
	}
	return data, nil
}

func (s *serialize) merged(env *state.Env, format serializer, path string, data value.Value) (merged value.Value, differs bool, err error) {
	text, err := env.Host.ReadFile(path)
	if err != nil {
		return nil, false, err
	}
	text, err = s.Encoding.Decode(text)
	if err != nil {
		return nil, false, fmt.Errorf("%s: %w", path, err)
	}
	if strings.TrimSpace(text) == "" {
		return data, true, nil
	}
	existing, err := format.parse(path, text)
	if err != nil || existing == nil {
		return data, true, err
	}
	data, err = format.normal(data)
	if err != nil {
		return nil, false, err
	}
	base, baseIsMapping := value.DeepCopy(existing).(*value.Dict)
	over, overIsMapping := value.DeepCopy(data).(*value.Dict)
	if !baseIsMapping || !overIsMapping {
		return nil, false, arguments.Invalid("merge_if_exists", "both the file and the dataset must be mappings")
	}
	value.Merge(base, over, false)
	return base, !value.Equal(base, existing), nil
}

// Merges implements state.Merger.
func (s *serialize) Merges() bool { return s.Merge }
