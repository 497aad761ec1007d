package docker

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"kmaster/internal/base/wait"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/kit/dockerapi"
	"kmaster/minion/state"
)

// container is the daemon's description of one.
type container struct {
	ID    string `json:"Id"`
	Name  string
	Image string // its ID
	State struct {
		Running, Paused, Restarting bool
		ExitCode, Pid               int
	}
	RestartCount    int
	Config          config
	HostConfig      hostConfig
	NetworkSettings struct{ Networks endpoints }
}

func (c *container) path() string { return "/containers/" + c.ID }

// status is running, paused or stopped, as in Salt; or nil.
func (c *container) status() any {
	switch {
	case c == nil:
		return nil
	case c.State.Paused:
		return "paused"
	case c.State.Running:
		return "running"
	}
	return "stopped"
}

// container returns nil if there is none of that name or ID. The daemon would also take a name such as db for the start of an ID.
func (d daemon) container(ctx context.Context, name string) (*container, error) {
	if c, foreseen := d.containers[name]; foreseen {
		return c, nil
	}
	c, err := inspect[container](ctx, d, "/containers/"+name+"/json")
	if c != nil && c.Name != "/"+name && !isID(name, c.ID) {
		return nil, nil
	}
	return c, err
}

// shortID is the length at which Docker prints IDs.
const shortID = 12

func isID(name, id string) bool { return len(name) >= shortID && strings.HasPrefix(id, name) }

func (d daemon) stop(ctx context.Context, c *container, seconds *int) error {
	if c.State.Paused {
		if err := d.Post(ctx, c.path()+"/unpause", nil, nil); err != nil {
			return err
		}
	}
	query := url.Values{}
	if seconds != nil {
		query.Set("t", strconv.Itoa(*seconds))
	}
	return d.Post(ctx, c.path()+"/stop", query, nil)
}

func (d daemon) rename(ctx context.Context, c *container, name string) error {
	return d.Post(ctx, c.path()+"/rename", url.Values{"name": {name}}, nil)
}

// remove takes nil too.
func (d daemon) remove(ctx context.Context, c *container) error {
	if c == nil {
		return nil
	}
	err := d.Delete(ctx, c.path(), url.Values{"force": {"1"}})
	if err != nil && c.HostConfig.AutoRemove { // the daemon is removing it already
		if waited := d.Do(ctx, dockerapi.Request{Method: http.MethodPost, Path: c.path() + "/wait", Query: url.Values{"condition": {"removed"}}}, &struct{}{}); waited == nil || dockerapi.IsNotFound(waited) {
			return nil
		}
	}
	return err
}

// startGrace is how long a container must stay up to count as started.
const startGrace = time.Second

// start succeeds for a container that ends at once with the code 0, which has done its work.
func (d daemon) start(ctx context.Context, c *container) error {
	if c.State.Paused {
		return d.Post(ctx, c.path()+"/unpause", nil, nil)
	}
	if err := d.Post(ctx, c.path()+"/start", nil, nil); err != nil {
		return err
	}
	if err := wait.Sleep(ctx, startGrace); err != nil {
		return err
	}
	switch now, err := d.container(ctx, c.ID); {
	case err != nil:
		return err
	case now == nil:
		return fmt.Errorf("the container ended within %s, and auto_remove has removed it", startGrace)
	case now.State.ExitCode != 0 || now.State.Restarting || now.RestartCount > c.RestartCount:
		return fmt.Errorf("the container ended within %s of its start (exit code %d)", startGrace, now.State.ExitCode)
	}
	return nil
}

// declared is the arguments that describe a container.
type declared struct {
	Name  string `arg:"name" doc:"The container."`
	Image string `arg:"image,required" doc:"Its image, which is pulled if the node lacks it."`
	settings
	LogDriver string    `arg:"log_driver" doc:"The logging driver."`
	LogOpt    mapping   `arg:"log_opt" doc:"Its options."`
	Networks  endpoints `arg:"networks" doc:"All its networks: names, or mappings from a name to aliases, links, ipv4_address, ipv6_address and link_local_ips."`
}

// wanted returns the settings to send to the daemon.
func (w *declared) wanted(ctx context.Context, d daemon) (*settings, error) {
	s := w.settings
	if w.LogDriver != "" || w.LogOpt != nil {
		if s.LogConfig.Type != "" || s.LogConfig.Config != nil {
			return nil, arguments.Invalid("log_config", "give either this, or log_driver and log_opt")
		}
		s.LogConfig = logConfig{w.LogDriver, w.LogOpt}
	}
	s.ExposedPorts = merged(s.ExposedPorts, nil)
	for port := range s.PortBindings {
		s.ExposedPorts[port] = struct{}{}
	}
	// The daemon keeps the ID of a container whose namespace is shared.
	for _, mode := range []*string{&s.NetworkMode, &s.PidMode, &s.IpcMode} {
		if name, shared := strings.CutPrefix(*mode, "container:"); shared {
			other, err := d.container(ctx, name)
			if err != nil {
				return nil, err
			} else if other == nil {
				return nil, state.Missing("there is no container %s", name)
			}
			*mode = "container:" + other.ID
		}
	}
	for name := range w.Networks {
		if n, err := d.network(ctx, name); err != nil {
			return nil, err
		} else if n == nil {
			return nil, state.Missing("there is no network %s", name)
		}
	}
	return &s, nil
}

// create makes a container that has its networks, and has not been started. It fails if the daemon drops a setting,
// as that does with a limit which the kernel lacks.
func (w *declared) create(ctx context.Context, d daemon, name string, s *settings, from *image) (*container, error) {
	request := struct {
		config
		Image      string
		HostConfig hostConfig
	}{s.config, w.Image, s.hostConfig}
	if given := s.given(); len(given) > 0 {
		request.Labels = merged(s.Labels, mapping{givenLabel: jsonOf(given)})
	}
	var answer struct {
		ID       string `json:"Id"`
		Warnings []string
	}
	err := d.Do(ctx, dockerapi.Request{Method: http.MethodPost, Path: "/containers/create", Query: url.Values{"name": {name}}, Body: request}, &answer)
	if err != nil {
		return nil, err
	}
	c := &container{}
	if err = d.Get(ctx, "/containers/"+answer.ID+"/json", nil, c); err != nil {
		return nil, err
	}
	if dropped := differences(&settings{c.Config, c.HostConfig}, s.withImage(from.Config)); len(dropped) > 0 {
		err = fmt.Errorf("the daemon does not heed %s. %s", strings.Join(slices.Sorted(maps.Keys(dropped)), ", "), strings.Join(answer.Warnings, " "))
	} else {
		err = d.rewire(ctx, c, w.rewiring(c))
	}
	if err != nil {
		_ = d.remove(context.WithoutCancel(ctx), c) // or else the next apply does
		return nil, err
	}
	return c, nil
}

// foreseen is the container that a dry run takes to have been made.
func (w *declared) foreseen(s *settings, from *image, runs bool) *container {
	all := s.withImage(from.Config)
	c := &container{ID: w.Name, Name: "/" + w.Name, Image: from.ID, Config: all.config, HostConfig: all.hostConfig}
	c.State.Running, c.NetworkSettings.Networks = runs, w.Networks
	return c
}
