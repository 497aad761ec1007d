package cron

import (
	"context"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
)

type file struct {
	Name string `arg:"name" doc:"The crontab's source: a salt:// or http(s):// URL, or a path on the node."`
	owner
	Hash     string `arg:"source_hash" doc:"The checksum of a download, or the URL of a file of checksums."`
	HashName string `arg:"source_hash_name" doc:"The file name to look for in a file of checksums."`
	source.Template
	Replace bool `arg:"replace" doc:"False leaves a crontab alone unless it is empty."`
}

func (f *file) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	found, err := source.Spec{Source: f.Name, Hash: f.Hash, HashName: f.HashName}.Find(ctx, env)
	if err == nil {
		found, err = f.Render(ctx, env, found, value.NewDict("user", f.User))
	}
	if err != nil {
		return state.Plan{}, err
	}
	text, err := found.Content.Read()
	if err != nil {
		return state.Plan{}, err
	}
	// cron would take a carriage return as part of the command, and refuses an unfinished last line.
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return f.update(ctx, env, source.WithoutCredentials(f.Name), func(old string) string {
		if !f.Replace && old != "" {
			return old
		}
		return text
	})
}
