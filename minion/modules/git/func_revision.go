package git

import (
	"cmp"
	"context"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/files"
)

// inCheckout is the arguments of every execution function.
type inCheckout struct {
	Dir  string `arg:"cwd,required"`
	User string `arg:"user"`
}

func (c inCheckout) revParse(ctx context.Context, env *hostfunc.Env, args ...string) (value.Value, error) {
	dir, err := files.Absolute("cwd", c.Dir)
	if err == nil {
		err = env.Host.Flush()
	}
	if err != nil {
		return nil, err
	}
	result, err := env.Host.View().Query(ctx, client{user: c.User, dir: dir}.command(append([]string{"rev-parse"}, args...)...))
	return strings.TrimSpace(result.Stdout), cmp.Or(err, result.Err("git rev-parse"))
}

type currentBranchFunc struct{ inCheckout }

func (f *currentBranchFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	return f.revParse(ctx, env, "--abbrev-ref", "HEAD")
}

type revisionFunc struct {
	inCheckout
	Rev   string `arg:"rev"`
	Short bool   `arg:"short"`
}

func (f *revisionFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	if err := edit.Operand("rev", f.Rev); err != nil {
		return nil, err
	}
	if f.Short {
		return f.revParse(ctx, env, "--verify", "--short", f.Rev)
	}
	return f.revParse(ctx, env, "--verify", f.Rev)
}
