// Package docker has the modules docker_container, docker_image and docker_network, and the docker execution functions.
package docker

import (
	"context"
	"maps"
	"os"
	"regexp"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/dockerapi"
	"kmaster/minion/state"
)

// Definitions lists the Docker state functions.
func Definitions() []state.Definition {
	noText := state.Traits{Writing: state.NoText}
	configures := state.Traits{PrivateText: true, Roles: map[string]state.Role{"environment": state.Password, "env": state.Password}}
	runs := configures
	runs.Kind, runs.RunsCommand = state.Acts, true
	refused := []string{"skip_translate", "host_config", "lxc_conf", "cpu_group", "isolation=default"}
	timeout := map[string]string{"client_timeout": "The state's own time limit holds for each request."}
	translation := map[string]string{
		"ignore_collisions": "Of two names for one argument, the main one always wins.", "validate_ip_addrs": "The daemon checks addresses.",
	}
	container := map[string]string{"detach": "No terminal is ever attached to the container."}
	maps.Copy(container, timeout)
	maps.Copy(container, translation)
	translation["check_duplicate"] = "A second network of one name is never made."
	timeout["insecure_registry"] = "Only the daemon's own settings decide that."
	return []state.Definition{
		{Name: "docker_container.running", Summary: "Keeps a container running with the given image and settings.", Traits: configures,
			New: func() state.Function { return &running{Start: true, WatchAction: "force"} }, Unsupported: refused, NoEffect: container},
		{Name: "docker_container.run", Summary: "Runs a command in a new container.", Traits: runs,
			New: func() state.Function { return &runOnce{FailHard: true} }, Unsupported: refused, NoEffect: container},
		{Name: "docker_container.stopped", Summary: "Stops containers.", Traits: noText,
			New: func() state.Function { return &stopped{ErrorOnAbsent: true} }},
		{Name: "docker_container.absent", Summary: "Removes a container, and leaves its volumes.", Traits: noText,
			New: func() state.Function { return &containerAbsent{} }},
		{Name: "docker_image.present", Summary: "Pulls, loads or builds an image.",
			Traits: state.Traits{Writing: state.NoText, Roles: map[string]state.Role{"load": state.Source}},
			New:    func() state.Function { return &imagePresent{} }, NoEffect: timeout,
			Unsupported: []string{"sls", "base=opensuse/python", "pillarenv", "pillar"}},
		{Name: "docker_image.absent", Summary: "Removes images.", Traits: noText, New: func() state.Function { return &imageAbsent{} }},
		{Name: "docker_network.present", Summary: "Keeps a network with the given settings.", Traits: noText,
			New: func() state.Function { return &networkPresent{Reconnect: true} }, Unsupported: []string{"skip_translate", "ipam"}, NoEffect: translation},
		{Name: "docker_network.absent", Summary: "Disconnects a network's containers, and removes it.", Traits: noText,
			New: func() state.Function { return &networkAbsent{} }},
	}
}

// daemon is the Engine API, and what a dry run would have done through it.
type daemon struct {
	*dockerapi.Client
	*predictions
}

// predictions holds nil for what would be gone.
type predictions struct {
	containers map[string]*container
	images     map[string]*image
	networks   map[string]*network
}

type predictionsKey struct{}

// connect goes to docker.url of the grains or the pillar, or else to DOCKER_HOST.
func connect(view host.View, grains, pillar *value.Dict) (daemon, error) {
	if view.Staged() {
		return daemon{}, host.ErrStaged
	}
	address := os.Getenv("DOCKER_HOST")
	for _, settings := range []*value.Dict{pillar, grains} {
		if given := settings.Get("docker.url"); given != nil {
			address = value.Str(given)
		}
	}
	client, err := dockerapi.New(address)
	foreseen := host.Accumulator[predictions](view, predictionsKey{})
	if foreseen.containers == nil {
		*foreseen = predictions{map[string]*container{}, map[string]*image{}, map[string]*network{}}
	}
	return daemon{client, foreseen}, err
}

// daemonFor checks the names of a state's containers or networks, and connects.
func daemonFor(env *state.Env, names ...string) (daemon, error) {
	for _, name := range names {
		if !objectName.MatchString(name) {
			return daemon{}, arguments.Invalid("name", "%q is not the name of a container or a network", name)
		}
	}
	return connect(env.Host.View, env.Renderer.Node().Grains, env.Renderer.Node().Pillar)
}

var objectName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)

// inspect returns nil for what does not exist.
func inspect[T any](ctx context.Context, d daemon, path string) (*T, error) {
	found := new(T)
	if err := d.Get(ctx, path, nil, found); dockerapi.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return found, nil
}

func act(env *state.Env, predict func(), run func(ctx context.Context) error) {
	env.Host.Act(host.Action{
		Predict: func(host.Facts) { predict() },
		Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
			if err := run(ctx); err != nil {
				return host.Outcome{Changes: map[string]any{}}, err
			}
			return host.Outcome{}, nil
		},
	})
}

func oldAndNew(before, after any) map[string]any { return map[string]any{"old": before, "new": after} }
