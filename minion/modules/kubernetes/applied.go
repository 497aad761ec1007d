package kubernetes

import (
	"cmp"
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
	warnOfRemovedAPIs(env, objects)
	client, unsure, err := connect(ctx, env, a.Kubeconfig, a.Wait)
	if client == nil {
		return state.Plan{Comment: "Apply " + count(len(objects)), Unsure: unsure}, err
	}
	defer client.Close()
	plan, err := a.propose(ctx, env, client, objects)
	plan.Input = new(host.Text(text))
	return plan, err
}

func (a *applied) propose(ctx context.Context, env *state.Env, client *kube.Client, objects []*object) (state.Plan, error) {
	var todo *pending
	err := retry(ctx, waitLimit(env, a.Wait), isDeleting, func() error {
		// A kind is served only a moment after an earlier state, or another node, has created its CRD.
		return retry(ctx, min(waitLimit(env, a.Wait), settleTime), host.IsMissing, func() (err error) {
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
	if env.MadeFromSecret(found.Content) {
		for _, o := range objects {
			err = cmp.Or(err, o.markSecret())
		}
	}
	if err != nil {
		// Not wrapped, as its line is not one of the tree.
		return nil, "", diag.Errorf(diag.ClassOf(err).Kind, "", "in the manifest, %v", err)
	}
	return objects, text, nil
}
