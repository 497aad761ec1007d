package workflow

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

const (
	// MaxSteps bounds a workflow.
	MaxSteps = 1000
	// maxRequisites bounds those of all steps together, which globs and `sls:` multiply.
	maxRequisites = 50_000
	// maxProblems is as many as anyone reads at once.
	maxProblems = 100
)

// Request is what to compile.
type Request struct {
	SLS     string
	Set     []string      // pillar values, as a:b=value
	Event   *value.Dict   // what started the workflow, if a trigger did; templates see it as pillar.event
	Removed *RemovedNode  // the node of on_node_remove; templates see it as pillar.node
	DryRun  bool          // templates see it as opts.test
	Groups  target.Groups // the tree's nodegroups

	// AllowUnreadSet is for the offline commands, whose --set is meant for a whole tree.
	AllowUnreadSet bool
	// OnAbsent, if set, is told each key, as a:b, that the templates have looked for in the pillar and not found.
	OnAbsent func(key string)
	// OnPillarFailure, if set, is told if one of the problems, the last, is that such a key may be in a pillar that fails for MasterID.
	OnPillarFailure func()
	// CheckStep, if set, judges what this package does not know, such as the function of a call and its arguments.
	CheckStep func(*Step) error
}

// compiler turns the states of one workflow into steps.
type compiler struct {
	Request
	renderer *render.Renderer
	meter    *budget.Meter
	sources  map[string]string // of the SLS files that have steps
	problems diag.List
	warnings diag.List
}

// Compile renders a workflow file and all that it includes. On a master, ctx has a budget. The cache may be nil.
// The error is a diag.List of every problem found, unless ctx ended.
func Compile(ctx context.Context, t *tree.Tree, request Request, cache *render.Cache) (_ *Workflow, err error) {
	defer value.CatchLimit(&err)
	data, err := newPillar(ctx, t, request, cache)
	if err != nil {
		return nil, err
	}
	node := render.Node{Grains: masterGrains(), Pillar: data.values, Host: noHost{}, Event: request.Event}
	c := &compiler{Request: request, renderer: render.New(t.States, node, cache.For(ctx)), meter: budget.From(ctx), sources: map[string]string{}}
	c.renderer.SetTest(request.DryRun)
	chunks, err := sls.Compile(ctx, c.renderer, []string{request.SLS})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err := c.checkIsWorkflow(chunks, err == nil); err != nil {
		return nil, err
	}
	var steps []Step
	c.problems = data.withAdvice(diag.From(err))
	if err == nil {
		steps = c.steps(chunks)
	}
	if request.OnAbsent != nil {
		for _, path := range data.missed() {
			request.OnAbsent(strings.Join(path, ":"))
		}
	}
	if failure := data.checkNotMissed(); failure != nil {
		c.problems = append(c.problems[:min(len(c.problems), maxProblems-1)], failure...)
		if request.OnPillarFailure != nil {
			request.OnPillarFailure()
		}
	}
	// After a failure, a template may not have come to the line that reads a key.
	if len(c.problems) == 0 && !request.AllowUnreadSet {
		c.problems = data.unreadSet()
	}
	if len(c.problems) > 0 {
		return nil, c.renderer.ScrubProblems(c.problems[:min(len(c.problems), maxProblems)])
	}
	return &Workflow{Steps: steps, Warnings: c.renderer.ScrubProblems(c.warnings.Err())}, nil
}

// checkIsWorkflow refuses an ordinary SLS as a whole, rather than each of its states.
func (c *compiler) checkIsWorkflow(chunks []*sls.Chunk, compiled bool) error {
	file, err := c.renderer.FindSLS(c.SLS)
	if err != nil {
		return nil //nolint:nilerr // a glob, or a name that the compile has reported
	}
	source, _ := file.Text() // likewise reported
	if Declares(source) || slices.ContainsFunc(chunks, func(chunk *sls.Chunk) bool { return chunk.Module == saltModule }) {
		return nil
	}
	onlyTests := len(chunks) > 0 && !slices.ContainsFunc(chunks, func(chunk *sls.Chunk) bool { return chunk.Module != testModule })
	if onlyTests || !compiled && mayHaveSteps.MatchString(source) {
		return nil
	}
	return diag.List{diag.At(diag.Pos{File: file.Origin},
		"%s is not a workflow, as it has no salt.state or salt.function; to apply its states to nodes, use `kmaster apply %[1]s`", c.SLS)}
}

// mayHaveSteps finds what can give steps to a file that has no orchestration state of its own.
var mayHaveSteps = regexp.MustCompile(`\b(include|import)\b|(?m)^\s+test\.`)

func (c *compiler) steps(chunks []*sls.Chunk) []Step {
	if len(chunks) > MaxSteps {
		c.problems = append(c.problems, diag.At(chunks[MaxSteps].Pos, "past the limit of %d steps in a workflow", MaxSteps).Of(diag.PastLimit, ""))
		return nil
	}
	steps := make([]Step, len(chunks))
	for i, chunk := range chunks {
		c.meter.Check()
		for _, warning := range chunk.Warnings {
			if warning.Class.Kind == diag.MissingRequisite { // to pass over one would run steps in another order
				c.problems = append(c.problems, diag.At(warning.Pos, "no step matches %s", warning.Class.Subject).Of(warning.Class.Kind, warning.Class.Subject))
			} else {
				c.warnings = append(c.warnings, warning)
			}
		}
		steps[i] = c.step(c.unescapeChunk(chunk))
	}
	return c.link(chunks, steps)
}

// noHost refuses the functions that are not pure.
type noHost struct{}

func (h noHost) Call(_ context.Context, call render.Call) (value.Value, error) {
	_, err := h.Has(call.Function)
	return nil, err
}

func (noHost) Has(function string) (bool, error) {
	cause := "a workflow is rendered on a master, which reaches no node, program or network for it; pass the value with --set"
	if slices.Contains(asksTheFleet, function) {
		cause = "there are no runners, and a workflow's templates cannot ask about the fleet; select nodes with tgt, and use batch to take them in turn"
	}
	return false, diag.Errorf(diag.UnsupportedFunction, function, "the function %s is not supported here: %s", function, cause)
}

var asksTheFleet = []string{"saltutil.runner", "saltutil.wheel", "saltutil.cmd", "mine.get", "publish.publish", "publish.runner"}
