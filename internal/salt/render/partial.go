package render

import (
	"context"

	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/target"
)

// Partial makes the renderer work without the grains that it lacks, except the absent ones. It returns the context
// for its renders, which no Trace is told of.
func (r *Renderer) Partial(ctx context.Context, u *jinja.Unknowns, absent ...string) context.Context {
	u.Hide(r.node.Grains, absent...)
	r.partial = &funcs.Partial{Env: &r.env, Unknowns: u}
	return jinja.WithUnknowns(WithTrace(ctx, nil), u)
}

// Decide is Match for the node of a partial renderer. If the result is not known, it names the grain to blame.
func (r *Renderer) Decide(expr *target.Expr, u *jinja.Unknowns) (matches bool, grain string, err error) {
	return funcs.Partial{Env: &r.env, Unknowns: u}.Decide(expr)
}
