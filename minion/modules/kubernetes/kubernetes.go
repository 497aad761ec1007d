// Package kubernetes has the state that applies a manifest to a cluster.
package kubernetes

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"kmaster/internal/api/kube"
	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
)

// probeTime bounds one try to reach the server.
const probeTime = 5 * time.Second

// Definitions lists the kubernetes functions.
func Definitions() []state.Definition {
	return []state.Definition{{
		Name: "kubernetes.applied", Summary: "Applies a manifest to a cluster, with server-side apply. It deletes no object.",
		Traits: state.Traits{Subject: state.Manifest, Kind: state.Elsewhere, ReadsOnlyCredentials: true},
		New: func() state.Function {
			return &applied{Kubeconfig: "/etc/kubernetes/admin.kubeconfig", Wait: 2 * time.Minute}
		},
		Reach: state.FilesAndSystem,
	}}
}

type applied struct {
	Name string `arg:"name" doc:"What the report calls the manifest."`
	source.Spec
	source.Template
	Contents   string        `arg:"contents" doc:"The manifest as text, in place of a source."`
	Kubeconfig string        `arg:"kubeconfig" doc:"The path of a kubeconfig with a client certificate or a token."`
	Wait       time.Duration `arg:"wait" doc:"Seconds to wait for the API server to be ready, and for an object that is being deleted to go."`
}

func (a *applied) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if _, err := files.Absolute("kubeconfig", a.Kubeconfig); err != nil {
		return state.Plan{}, err
	}
	objects, text, err := a.manifest(ctx, env)
	if env.Host.Staged() && (err == nil || host.IsMissing(err)) {
		return state.Plan{}, host.ErrStaged
	} else if err != nil {
		return state.Plan{}, err
	}
	unsure := func(err error) state.Plan {
		return state.Plan{Comment: "Apply " + count(len(objects)), Unsure: err.Error()}
	}
	client, isPending, err := a.open(env)
	if err != nil && isPending {
		return unsure(err), nil
	} else if err != nil {
		return state.Plan{}, &arguments.Error{Name: "kubeconfig", Err: err}
	}
	defer client.Close()
	// Files that a dry run has left out may be the certificates that either side lacks.
	if err := await(ctx, client, a.waitLimit(env)); err != nil && env.DryRun && (isUnavailable(err) || env.Host.Pending("/")) {
		return unsure(err), nil
	} else if err != nil {
		return state.Plan{}, err
	}
	plan, err := a.propose(ctx, env, client, objects)
	plan.Input = new(host.Text(text))
	return plan, err
}

func (a *applied) propose(ctx context.Context, env *state.Env, client *kube.Client, objects []*object) (state.Plan, error) {
	var todo *pending
	err := retry(ctx, a.waitLimit(env), isDeleting, func() error {
		// A kind is served only a moment after an earlier state, or another node, has created its CRD.
		return retry(ctx, min(a.waitLimit(env), settleTime), host.IsMissing, func() (err error) {
			todo, err = selectChanged(env.Host.View, compareAll(ctx, client, objects))
			return err
		})
	})
	switch {
	case isDeleting(err) && env.DryRun:
		return state.Plan{Comment: "Apply " + count(len(objects)), Unsure: err.Error()}, nil
	case isDeleting(err):
		return state.Plan{}, fmt.Errorf("%w; gave up after %s. Apply again once it has gone, or raise wait", err, a.Wait)
	case err != nil:
		return state.Plan{}, err
	}
	if len(todo.changes) == 0 {
		return state.Plan{Comment: "No difference in " + count(len(objects))}, nil
	}
	env.Host.Act(host.Action{
		Predict: func(facts host.Facts) { maps.Copy(facts, todo.facts) },
		Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
			defer client.Close()
			return todo.apply(ctx, client)
		},
	})
	comment := fmt.Sprintf("Apply %d of %s", len(todo.changes), count(len(objects)))
	return state.Plan{Comment: comment, Changes: changesOf(todo.changes), Unsure: todo.unsure}, nil
}

func count(objects int) string {
	if objects == 1 {
		return "1 object"
	}
	return fmt.Sprintf("%d objects", objects)
}

func changesOf(changes []*change) report.Changes {
	if len(changes) == 0 {
		return report.Changes{}
	}
	var diff strings.Builder
	labels := make([]string, len(changes))
	for i, c := range changes {
		labels[i] = c.label()
		diff.WriteString(c.diff)
	}
	return report.Changes{"objects": labels, "diff": diff.String()}
}

func (a *applied) manifest(ctx context.Context, env *state.Env) (objects []*object, text string, err error) {
	found := source.Found{URL: "contents", Content: host.Text(a.Contents)}
	if value.Truth(a.Source) == (a.Contents != "") {
		return nil, "", arguments.Invalid("source", "give either source or contents")
	} else if a.Contents == "" {
		found, err = a.Find(ctx, env)
		if err != nil {
			return nil, "", err
		}
	}
	if found.Content.Size < 0 && env.Host.Staged() {
		return nil, "", host.ErrStaged
	}
	found, err = found.Fetched(env)
	if err != nil {
		return nil, "", err
	}
	if found.Content.Size > maxManifest {
		return nil, "", arguments.Invalid("source", "the manifest is past the limit of 16 MiB")
	}
	found, err = a.Render(ctx, env, found, value.NewDict("name", a.Name))
	if err != nil {
		return nil, "", err
	}
	text, err = found.Content.Read()
	if err != nil {
		return nil, "", err
	}
	objects, err = parseManifest(source.WithoutCredentials(found.URL), text)
	if err != nil {
		// Not wrapped, as its line is not one of the tree.
		return nil, "", diag.Errorf(diag.ClassOf(err).Kind, "", "in the manifest, %v", err)
	}
	return objects, text, nil
}

// open also reports whether a certificate or key that it read is one that a dry run has not really written.
func (a *applied) open(env *state.Env) (client *kube.Client, isPending bool, err error) {
	client, err = kube.Open(a.Kubeconfig, func(name string) (string, error) {
		isPending = isPending || name != a.Kubeconfig && env.Host.Pending(name)
		return env.Host.ReadFile(name)
	})
	return client, isPending, err
}

// waitLimit is how long to wait for the server. A dry run asks once.
func (a *applied) waitLimit(env *state.Env) time.Duration {
	if env.DryRun {
		return 0
	}
	return a.Wait
}

func await(ctx context.Context, client *kube.Client, wait time.Duration) error {
	err := retry(ctx, wait, isUnavailable, func() error {
		ctx, cancel := context.WithTimeout(ctx, probeTime)
		defer cancel()
		return client.Ready(ctx)
	})
	if err == nil {
		return nil
	} else if isUnavailable(err) && wait > 0 {
		err = fmt.Errorf("gave up after %s: %w", wait, err)
	}
	return fmt.Errorf("%s: %w", client.Server, err)
}
