package docker

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/dockerapi"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
)

// image is the daemon's description of one. One that a dry run foresees has no ID.
type image struct {
	ID       string `json:"Id"`
	RepoTags []string
	Config   config
}

var (
	imageName = regexp.MustCompile(`^[A-Za-z0-9][\w.:-]*(/[a-z0-9][\w.-]*)*(:\w[\w.-]*)?(@\w+:[0-9a-f]+)?$`)
	imageID   = regexp.MustCompile(`^(sha256:)?[0-9a-f]{12,64}$`)
)

// referenceOf returns an image's name as Docker lists it. Without a tag, a pull would fetch every one.
func referenceOf(argument, name string) (string, error) {
	if !imageName.MatchString(name) {
		return "", arguments.Invalid(argument, "%q is not the name of an image", name)
	}
	if !strings.Contains(path.Base(name), ":") && !imageID.MatchString(name) {
		name += ":latest"
	}
	return strings.TrimPrefix(strings.TrimPrefix(name, "docker.io/"), "library/"), nil
}

func (d daemon) image(ctx context.Context, reference string) (*image, error) {
	if found, foreseen := d.images[reference]; foreseen {
		return found, nil
	}
	return inspect[image](ctx, d, "/images/"+reference+"/json")
}

func (d daemon) pull(ctx context.Context, reference string) error {
	auth, err := dockerapi.AuthFor(reference)
	if err != nil {
		return err
	}
	return d.Follow(ctx, dockerapi.Request{Method: http.MethodPost, Path: "/images/create", Query: url.Values{"fromImage": {reference}}, Auth: auth}, nil)
}

// load gives the name to the archive's image, unless one in it has that name.
func (d daemon) load(ctx context.Context, archive host.Content, reference string) error {
	body, err := archive.Open()
	if err != nil {
		return err
	}
	defer body.Close()
	var loaded []string
	err = d.Follow(ctx, dockerapi.Request{Method: http.MethodPost, Path: "/images/load", Query: url.Values{"quiet": {"1"}}, Body: body}, func(line string) {
		if label, name, found := strings.Cut(line, ": "); found && strings.HasPrefix(label, "Loaded image") {
			loaded = append(loaded, name)
		}
	})
	if err != nil || slices.Contains(loaded, reference) {
		return err
	} else if len(loaded) != 1 {
		return fmt.Errorf("the archive has %d images, and none is named %s", len(loaded), reference)
	}
	at := strings.LastIndex(reference, ":")
	return d.Post(ctx, "/images/"+loaded[0]+"/tag", url.Values{"repo": {reference[:max(at, 0)]}, "tag": {reference[at+1:]}}, nil)
}

type imagePresent struct {
	Name       string       `arg:"name" doc:"The image."`
	Tag        string       `arg:"tag" doc:"Its tag, unless the name has one. By default latest."`
	Load       value.Value  `arg:"load" doc:"An archive of docker save, as a salt:// URL or a path on the node."`
	Build      string       `arg:"build" doc:"A folder on the node to build it from."`
	Dockerfile string       `arg:"dockerfile" doc:"The Dockerfile's path in that folder."`
	Options    buildOptions `arg:"kwargs" doc:"For a build, a mapping of buildargs, cache and rm."`
	Force      bool         `arg:"force" doc:"Pull, load or build it even if the node has it."`
}

// Kind implements state.Classified.
func (p *imagePresent) Kind() state.Kind {
	if p.Force {
		return state.Follows
	}
	return state.Describes
}

func (p *imagePresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if p.Load != nil && p.Build != "" {
		return state.Plan{}, arguments.Invalid("load", "give one of load and build")
	} else if p.Tag != "" && strings.Contains(path.Base(p.Name), ":") {
		return state.Plan{}, arguments.Invalid("tag", "the name has a tag already")
	}
	reference, err := referenceOf("name", strings.TrimSuffix(p.Name+":"+p.Tag, ":"))
	if err != nil {
		return state.Plan{}, err
	}
	d, err := daemonFor(env)
	if err != nil {
		return state.Plan{}, err
	}
	old, err := d.image(ctx, reference)
	if err != nil || old != nil && (!p.Force || env.Rechecking) {
		return state.Plan{Comment: "The node has " + reference}, err
	}
	plan := state.Plan{Changes: report.Changes{"image": reference}, Unsure: env.MayCreate(reference)}
	if old != nil {
		plan.Unsure = "it may be the image that the node has"
	}
	fetch, err := p.origin(ctx, env, d, reference, &plan)
	if err != nil {
		return state.Plan{}, err
	}
	env.Host.Act(host.Action{
		Predict: func(host.Facts) { d.images[reference] = &image{} },
		Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
			if err := fetch(ctx, live); err != nil {
				return host.Outcome{Unchanged: true}, err
			}
			now, err := d.image(ctx, reference)
			if old != nil && now != nil && now.ID == old.ID {
				return host.Outcome{Unchanged: true, Comment: reference + " is up to date"}, nil
			}
			return host.Outcome{}, err
		},
	})
	return plan, nil
}

// origin returns the work that brings the image, and describes it in the plan.
func (p *imagePresent) origin(ctx context.Context, env *state.Env, d daemon, reference string, plan *state.Plan) (func(context.Context, *host.Live) error, error) {
	switch {
	case p.Load != nil:
		found, err := source.Spec{Source: p.Load}.Find(ctx, env)
		plan.Comment, plan.Input = "Load "+reference, &found.Content
		return func(ctx context.Context, _ *host.Live) error { return d.load(ctx, found.Content, reference) }, err
	case p.Build != "":
		plan.Comment = "Build " + reference
		return func(ctx context.Context, live *host.Live) error { return p.build(ctx, d, live.View, reference) }, p.checkFolder(env)
	}
	plan.Comment = "Pull " + reference
	return func(ctx context.Context, _ *host.Live) error { return d.pull(ctx, reference) }, nil
}

type imageAbsent struct {
	Name   string   `arg:"name" doc:"The image."`
	Images []string `arg:"images" doc:"Several images, in place of the name."`
	Force  bool     `arg:"force" doc:"Remove it even if a container has it."`
}

func (a *imageAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	names := a.Images
	if names == nil {
		names = []string{a.Name}
	}
	d, err := daemonFor(env)
	if err != nil {
		return state.Plan{}, err
	}
	var removed []string
	for _, name := range names {
		reference, err := referenceOf("name", name)
		if err != nil {
			return state.Plan{}, err
		}
		found, err := d.image(ctx, reference)
		if err == nil && found != nil && !a.Force && len(found.RepoTags) <= 1 {
			err = d.checkUnused(ctx, reference, found)
		}
		if err != nil {
			return state.Plan{}, err
		} else if found == nil {
			continue
		}
		removed = append(removed, reference)
		act(env, func() { d.images[reference] = nil }, func(ctx context.Context) error {
			return d.Delete(ctx, "/images/"+reference, url.Values{"force": {strconv.FormatBool(a.Force)}})
		})
	}
	if len(removed) == 0 {
		return state.Plan{Comment: "The node lacks " + strings.Join(names, ", ")}, nil
	}
	list := strings.Join(removed, ", ")
	return state.Plan{Comment: "Remove " + list, Changes: report.Changes{"removed": list}}, nil
}

func (d daemon) checkUnused(ctx context.Context, reference string, used *image) error {
	if used.ID == "" {
		return nil
	}
	users, err := d.containersWith(ctx, "ancestor", used.ID)
	for _, c := range users {
		if c.Image == used.ID {
			return fmt.Errorf("the container %s has the image %s; remove it first, or set force: True", c.Name[1:], reference)
		}
	}
	return err
}

// listed is a container in the daemon's list.
type listed struct {
	ID    string `json:"Id"`
	Names []string
}

// name passes over the names that links give it.
func (l listed) name() string {
	for _, name := range l.Names {
		if strings.Count(name, "/") == 1 {
			return name[1:]
		}
	}
	return l.ID
}

// containersWith returns the containers, stopped ones too, that pass a filter of the daemon.
func (d daemon) containersWith(ctx context.Context, filter, text string) (found []*container, err error) {
	var list []listed
	if err := d.Get(ctx, "/containers/json", url.Values{"all": {"1"}, "filters": {jsonOf(map[string][]string{filter: {text}})}}, &list); err != nil {
		return nil, err
	}
	for _, item := range list {
		if c, err := d.container(ctx, item.name()); err != nil {
			return nil, err
		} else if c != nil {
			found = append(found, c)
		}
	}
	return found, nil
}
