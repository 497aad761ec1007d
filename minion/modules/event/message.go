package event

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/api/event"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

const errNoMaster state.Skip = "No event is sent, because this run has no master"

// selection is True for all of a mapping, or a list of its keys.
type selection struct {
	all  bool
	keys []string
}

func (s *selection) UnmarshalValue(v value.Value) error {
	if all, isBool := v.(bool); isBool {
		s.all = all
		return nil
	}
	items, isList := value.AsSequence(v)
	if !isList {
		return errors.New("want True, or a list of keys")
	}
	for _, item := range items {
		s.keys = append(s.keys, value.Str(item))
	}
	return nil
}

// addTo sets a key of the data to the selected part of a mapping, if any is asked for.
func (s selection) addTo(data *value.Dict, key string, from *value.Dict) {
	if !s.all && len(s.keys) == 0 {
		return
	}
	selected := value.NewDict()
	for name, v := range from.All() {
		if s.all || slices.Contains(s.keys, value.Str(name)) {
			selected.Set(name, v)
		}
	}
	data.Set(key, selected)
}

// message is an event as a state or a call describes it.
type message struct {
	tagArgument, tag        string
	data, keywords          *value.Dict
	environ, grains, pillar selection
	envOpts                 bool
}

// action returns the step that sends the event.
func (m message) action(env *state.Env, unchanged bool) (host.Action, error) {
	tag, data, err := m.encode(env)
	if err != nil {
		return host.Action{}, err
	}
	if env.Events == nil {
		return host.Action{}, errNoMaster
	}
	return host.Action{Remote: true, Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
		if err := env.Events.Send(ctx, tag, data); err != nil {
			return host.Outcome{Unchanged: true}, err
		}
		return host.Outcome{Unchanged: unchanged}, nil
	}}, nil
}

// encode returns the tag and the data as they leave the node, or why a master would refuse them.
func (m message) encode(env *state.Env) (tag, encoded string, err error) {
	node, data := env.Renderer.Node(), value.NewDict()
	m.environ.addTo(data, "environ", environment())
	m.grains.addTo(data, "grains", node.Grains)
	m.pillar.addTo(data, "pillar", node.Pillar)
	if m.envOpts {
		data.Update(value.NewDict("saltenv", "base", "pillarenv", nil))
	}
	data.Update(m.keywords)
	data.Update(m.data)

	id, tag := value.Str(node.Grains.Get("id")), mask(m.tag, env)
	if err := event.CheckTag(id, tag); err != nil {
		return "", "", &arguments.Error{Name: m.tagArgument, Err: err}
	}
	encoded, err = maskedJSON(data, env)
	if err == nil {
		err = event.CheckSent(id, tag, encoded)
	}
	if err != nil {
		return "", "", &arguments.Error{Name: "data", Err: err}
	}
	return tag, encoded, nil
}

func environment() *value.Dict {
	variables := value.NewDict()
	for _, variable := range process.Environ() {
		name, text, _ := strings.Cut(variable, "=")
		variables.Set(name, text)
	}
	return variables
}

// mask treats a text as a report would.
func mask(text string, env *state.Env) string {
	if env.Sensitive() {
		text = env.Renderer.Scrub(text)
	}
	return wire.Text(engine.Mask{}.Text(env.Renderer.Mask(text)))
}

func maskedJSON(data *value.Dict, env *state.Env) (string, error) {
	masked := value.MapScalars(data, func(v value.Value) value.Value {
		switch v.(type) {
		case nil, bool:
			return v
		case value.Secret:
			return value.Masked
		}
		// A number stays one, unless it is a secret that a template has converted.
		text := value.Str(v)
		if masked := mask(text, env); masked != text {
			return masked
		}
		return v
	})
	return codec.JSON(masked, codec.JSONOptions{Comma: ",", Colon: ":"})
}

// reportable returns a state's data for its changes.
func reportable(data *value.Dict, env *state.Env) (plain any, err error) {
	if data == nil {
		return plain, nil
	}
	text, err := maskedJSON(data, env)
	if err == nil {
		err = json.Unmarshal([]byte(text), &plain)
	}
	if err != nil {
		return nil, fmt.Errorf("data: %w", err)
	}
	return plain, nil
}
