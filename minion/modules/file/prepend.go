package file

import (
	"context"
	"strings"

	"kmaster/minion/state"
)

type prepend struct {
	addition
	Header bool `arg:"header" doc:"The texts must be the file's very first lines, wherever else they stand."`
}

func newPrepend() state.Function { return &prepend{addition: addition{fragments: newFragments()}} }

func (p *prepend) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return p.add(ctx, env, func(file string, texts []string) (string, error) {
		var lacking strings.Builder
		for _, text := range texts {
			has, err := holdsLines(ctx, file, text)
			if err != nil {
				return "", err
			}
			if p.Header || !has {
				lacking.WriteString(terminated(text, "\n"))
			}
		}
		if strings.HasPrefix(plainLines(file), lacking.String()) {
			return file, nil
		}
		return prependLines(file, lacking.String()), nil
	})
}
