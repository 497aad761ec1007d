package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"kmaster/internal/api/kube"
	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// absent deletes objects of one kind.
type absent struct {
	Name       string        `arg:"name" doc:"The object's name, unless there are objects."`
	Kind       string        `arg:"kind,required" doc:"Its kind, such as Node."`
	APIVersion string        `arg:"api_version" doc:"The API version of that kind."`
	Namespace  string        `arg:"namespace" doc:"Its namespace, if the kind has them. Default: the kubeconfig's."`
	Objects    *value.Dict   `arg:"objects" doc:"A mapping from the names of several objects to a time, as RFC 3339, or to null. An object that was created after its time is a new one, and stays."`
	Kubeconfig string        `arg:"kubeconfig" doc:"The path of a kubeconfig with a client certificate or a token."`
	Wait       time.Duration `arg:"wait" doc:"Seconds to wait for the API server to be ready, and for the objects to go."`
}

// unwanted is an object that is to go.
type unwanted struct {
	name  string
	until time.Time // one that was created later stays; zero for any
	at    kube.Location
	uid   string
}

func (a *absent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	named, err := a.named()
	switch {
	case err != nil:
		return state.Plan{}, err
	case len(named) == 0:
		return state.Plan{Comment: "No " + a.Kind + " is named"}, nil
	case env.Host.Staged():
		return state.Plan{}, host.ErrStaged
	}
	client, unsure, err := connect(ctx, env, a.Kubeconfig, a.Wait)
	if client == nil {
		return state.Plan{Comment: "Delete up to " + count(len(named)), Unsure: unsure}, err
	}
	defer client.Close()
	found, err := a.find(ctx, client, named)
	if err != nil || len(found) == 0 {
		return state.Plan{Comment: "No such " + a.Kind + " exists"}, err
	}
	env.Host.Act(host.Action{Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
		defer client.Close()
		return host.Outcome{}, a.delete(ctx, client, found)
	}})
	labels := make([]string, len(found))
	for i, u := range found {
		labels[i] = a.Kind + " " + u.name
	}
	return state.Plan{Comment: "Delete " + count(len(found)), Changes: report.Changes{"deleted": labels}}, nil
}

func (a *absent) named() (named []unwanted, err error) {
	if !apiVersion.MatchString(a.APIVersion) {
		return nil, arguments.Invalid("api_version", "%.80q is not an API version such as apps/v1", a.APIVersion)
	}
	if a.Objects == nil {
		named = []unwanted{{name: a.Name}}
	}
	for name, until := range a.Objects.All() {
		u := unwanted{name: value.Str(name)}
		if until != nil {
			if u.until, err = time.Parse(time.RFC3339, value.Str(until)); err != nil {
				return nil, arguments.Invalid("objects", "%.80q is not a time such as '2030-01-31T12:00:00Z'", value.Str(until))
			}
		}
		named = append(named, u)
	}
	for _, u := range named {
		// The server would take such a path for that of the whole collection.
		if strings.Trim(u.name, ".") == "" {
			return nil, fmt.Errorf("%q is not the name of an object", u.name)
		}
	}
	return named, nil
}

// find returns those that exist.
func (a *absent) find(ctx context.Context, client *kube.Client, named []unwanted) (found []unwanted, err error) {
	for _, u := range named {
		var live kube.Object
		err := retry(ctx, settleTime, isTransient, func() (err error) {
			if u.at, err = client.Locate(ctx, a.APIVersion, a.Kind, a.Namespace, u.name); err == nil {
				live, err = client.Get(ctx, u.at)
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", a.Kind, u.name, err)
		}
		uid := textAt(live, "metadata", "uid")
		created, _ := time.Parse(time.RFC3339, textAt(live, "metadata", "creationTimestamp")) // every stored object has one
		if live != nil && (u.until.IsZero() || !created.After(u.until)) && (u.uid == "" || u.uid == uid) {
			u.uid = uid
			found = append(found, u)
		}
	}
	return found, nil
}

func (a *absent) delete(ctx context.Context, client *kube.Client, found []unwanted) error {
	for _, u := range found {
		options := kube.DeleteOptions{Preconditions: kube.Preconditions{UID: u.uid}}
		if err := retry(ctx, settleTime, isUnavailable, func() error { return client.Delete(ctx, u.at.Path(), options) }); err != nil {
			return fmt.Errorf("%s %s: %w", a.Kind, u.name, err)
		}
	}
	return retry(ctx, a.Wait, func(err error) bool { return errors.Is(err, errDeleting) }, func() (err error) {
		if found, err = a.find(ctx, client, found); err == nil && len(found) > 0 {
			err = fmt.Errorf("%s %s: %w, and its finalizers keep it", a.Kind, found[0].name, errDeleting)
		}
		return err
	})
}
