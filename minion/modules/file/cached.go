package file

import (
	"context"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
)

type cached struct {
	Name       string `arg:"name" doc:"An http(s):// URL. A salt:// URL or a path on the node is only checked."`
	Hash       string `arg:"source_hash" doc:"The checksum of the file, or the URL of a file of checksums."`
	HashName   string `arg:"source_hash_name" doc:"The file name to look for in a file of checksums."`
	SkipVerify bool   `arg:"skip_verify" doc:"Allow a download with no checksum."`
	ETag       bool   `arg:"use_etag" doc:"Allow a download with no checksum, and fetch it again only if the server's ETag has changed."`
	source.Signatures
}

func (c *cached) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	shown := source.WithoutCredentials(c.Name)
	old, err := source.CachedChecksum(env, c.Name)
	if err != nil {
		return state.Plan{}, err
	}
	spec := source.Spec{Source: c.Name, Hash: c.Hash, HashName: c.HashName, SkipVerify: c.SkipVerify, Transfer: source.Transfer{UseETag: c.ETag}, Signed: c.Signatures}
	found, err := spec.Find(ctx, env)
	if err != nil || !found.IsDownload() {
		return state.Plan{Comment: shown + " needs no download"}, err
	}
	var sum string
	var current bool
	if found.Content.Size >= 0 { // it has no checksum, or a signature, so Find has fetched it
		sum, err = source.Found{Content: found.Content}.Checksum()
		current = sum == old
	} else if sum, err = found.Checksum(); err == nil {
		if current, err = found.IsCached(env); !current {
			env.Host.Act(host.Action{Harmless: true, Run: func(context.Context, *host.Live) (host.Outcome, error) {
				_, err := found.Fetched(env)
				return host.Outcome{Unchanged: err != nil}, err
			}})
		}
	}
	if err != nil || current {
		return state.Plan{Comment: shown + " is in the cache"}, err
	}
	return state.Plan{Comment: "Download " + shown, Changes: report.Changes{"hash": report.Changes{"old": orNone(old), "new": sum}}}, nil
}

type notCached struct {
	Name string `arg:"name" doc:"The URL of a download."`
}

func (n *notCached) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	shown := source.WithoutCredentials(n.Name)
	if sum, err := source.CachedChecksum(env, n.Name); err != nil || sum == "" {
		return state.Plan{Comment: shown + " is not in the cache"}, err
	}
	env.Host.Act(host.Action{Harmless: true, Run: func(context.Context, *host.Live) (host.Outcome, error) {
		return host.Outcome{}, source.Found{URL: n.Name}.Discard(env)
	}})
	return state.Plan{Comment: "Remove " + shown + " from the cache", Changes: report.Changes{"deleted": true}}, nil
}
