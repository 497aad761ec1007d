package docker

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

func get(ctx context.Context, env *hostfunc.Env, path string, query url.Values, answer any) error {
	d, err := connect(env.Host.View(), env.Grains, env.Pillar)
	if err != nil {
		return err
	}
	return d.Get(ctx, path, query, answer)
}

func getValue(ctx context.Context, env *hostfunc.Env, path string, query url.Values) (value.Value, error) {
	var answer json.RawMessage
	if err := get(ctx, env, path, query, &answer); err != nil {
		return nil, err
	}
	return codec.ParseJSON("the daemon's answer", answer)
}

func checkName(name string) error {
	if !imageName.MatchString(name) {
		return arguments.Invalid("name", "%q is not a name that Docker takes", name)
	}
	return nil
}

type describeFunc struct {
	Name string `arg:"name"`
	path string
}

func (f *describeFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	if err := checkName(f.Name); err != nil && strings.Contains(f.path, "NAME") {
		return nil, err
	}
	return getValue(ctx, env, strings.Replace(f.path, "NAME", f.Name, 1), nil)
}

type inspectNetworkFunc struct {
	Network string `arg:"network_id,required"`
}

func (f *inspectNetworkFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	return (&describeFunc{f.Network, "/networks/NAME"}).Read(ctx, env)
}

type named struct {
	Name string `arg:"name,required"`
}

func (n *named) connect(env *hostfunc.Env) (daemon, error) {
	if err := checkName(n.Name); err != nil {
		return daemon{}, err
	}
	return connect(env.Host.View(), env.Grains, env.Pillar)
}

func (n *named) container(ctx context.Context, env *hostfunc.Env) (*container, error) {
	d, err := n.connect(env)
	if err != nil {
		return nil, err
	}
	return d.container(ctx, n.Name)
}

type existsFunc struct{ named }

func (f *existsFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	c, err := f.container(ctx, env)
	return c != nil, err
}

type stateFunc struct {
	named
	pid bool
}

func (f *stateFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	switch c, err := f.container(ctx, env); {
	case err != nil:
		return nil, err
	case c == nil:
		return nil, fmt.Errorf("there is no container %s", f.Name)
	case f.pid:
		return c.State.Pid, nil
	default:
		return c.status(), nil
	}
}

type imageIDFunc struct{ named }

func (f *imageIDFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	d, err := f.connect(env)
	if err != nil {
		return nil, err
	}
	found, err := d.image(ctx, f.Name)
	if found == nil {
		return false, err
	}
	return found.ID, nil
}

type containersFunc struct {
	All bool `arg:"all"`
}

func (f *containersFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	var list []listed
	err := get(ctx, env, "/containers/json", url.Values{"all": {strconv.FormatBool(f.All)}}, &list)
	names := make([]string, len(list))
	for i, item := range list {
		names[i] = item.name()
	}
	slices.Sort(names)
	return value.Strings(names), err
}

type tagsFunc struct{}

func (*tagsFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	var list []image
	err := get(ctx, env, "/images/json", nil, &list)
	var tags []string
	for i := range list {
		tags = append(tags, list[i].RepoTags...)
	}
	slices.Sort(tags)
	return value.Strings(tags), err
}

type networksFunc struct {
	Names wordList `arg:"names"`
	IDs   wordList `arg:"ids"`
}

func (f *networksFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	filters := map[string][]string{}
	for key, list := range map[string][]string{"name": f.Names, "id": f.IDs} {
		if len(list) > 0 {
			filters[key] = list
		}
	}
	return getValue(ctx, env, "/networks", url.Values{"filters": {jsonOf(filters)}})
}
