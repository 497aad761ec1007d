// Package compare finds what two versions of a tree would do differently to the same profiles or nodes.
package compare

import (
	"context"
	"path"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/preview"
)

// Version is one side of a comparison.
type Version struct {
	Tree  *tree.Tree // nil if the tree does not exist there
	Cache *render.Cache

	mine     mine.Source
	policies preview.Policies
}

// Subject is a profile or a node.
type Subject struct {
	Name       string
	Base, Head Setting
	// Answers is equal for subjects whose hosts give the same answers.
	Answers string
}

// Setting is a subject as one side knows it.
type Setting struct {
	Grains *value.Dict // nil if that side has no such profile
	Pillar *value.Dict // laid over the tree's; may be nil
	Host   render.Host
}

// Comparison says what to compare.
type Comparison struct {
	Base, Head Version
	Set        []string  // pillar overrides, for both sides
	Published  bool      // the report is for others, so it gives a count of lines for what is private
	Fleet      []Subject // who answers mine.get
}

// Run compares the versions for each subject, on all CPUs. A subject that does not compile on a side has errors
// and no changes.
func (c Comparison) Run(ctx context.Context, subjects []Subject) ([]*Outcome, error) {
	c.Base.prepare(c.Set, fleet(c.Fleet, func(s Subject) Setting { return s.Base }))
	c.Head.prepare(c.Set, fleet(c.Fleet, func(s Subject) Setting { return s.Head }))
	outcomes := make([]*Outcome, len(subjects))
	cache := &outcomeCache{groups: map[digest][]*readSet{}}
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(subjects) && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				outcomes[i] = c.subject(ctx, subjects[i], cache)
			}
		})
	}
	workers.Wait()
	return outcomes, ctx.Err()
}

func (v *Version) prepare(set []string, fleet []*value.Dict) {
	if v.Tree != nil {
		v.mine, v.policies = mine.InTree(v.Tree, set, v.Cache, fleet), preview.ReadPolicies(v.Tree, v.Cache)
	}
}

func fleet(subjects []Subject, side func(Subject) Setting) []*value.Dict {
	var all []*value.Dict
	for _, subject := range subjects {
		if grains := side(subject).Grains; grains != nil {
			all = append(all, grains)
		}
	}
	return all
}

// selection is what a master would send to a node. One with no tree stands for no states at all.
type selection struct {
	version Version
	node    render.Node
	names   []string
}

// Node returns a subject as the version's templates see it, with its pillar. set has the pillar's overrides.
func (v Version) Node(ctx context.Context, setting Setting, set []string) (render.Node, error) {
	data, err := pillar.Compile(ctx, v.Tree, setting.Grains, set, v.Cache)
	if err == nil && setting.Pillar != nil {
		value.Merge(data, value.DeepCopy(setting.Pillar).(*value.Dict), false)
	}
	return render.Node{Grains: setting.Grains, Pillar: data, Host: setting.Host}, err
}

func (c Comparison) selectFor(ctx context.Context, version Version, setting Setting) (selection, error) {
	if version.Tree == nil || setting.Grains == nil {
		return selection{}, nil
	}
	node, err := version.Node(ctx, setting, c.Set)
	if err != nil {
		return selection{}, err
	}
	names, err := top.Select(ctx, version.Tree, node.Grains, node.Pillar, version.Cache)
	return selection{version, node, names}, err
}

// subject does the master's part for every subject, and the node's part unless its outcome is in the cache.
func (c Comparison) subject(ctx context.Context, subject Subject, cache *outcomeCache) *Outcome {
	base, baseErr := c.selectFor(ctx, c.Base, subject.Base)
	head, headErr := c.selectFor(ctx, c.Head, subject.Head)
	if baseErr != nil || headErr != nil {
		return failures(baseErr, headErr)
	}
	inputs := newInputs(base, head, subject.Answers)
	if result := cache.get(inputs); result != nil {
		return result
	}
	var used reads
	result := c.compare(ctx, base, head, &used)
	for i, problem := range result.Errors {
		result.Errors[i].Message = value.MaskOf(value.NewList(base.node.Pillar, head.node.Pillar)).Text(problem.Message)
	}
	cache.put(inputs, &used, result)
	return result
}

func failures(baseErr, headErr error) *Outcome {
	return &Outcome{Errors: append(failure(Head, headErr).Errors, failure(Base, baseErr).Errors...)}
}

// compiled is a selection with its states.
type compiled struct {
	renderer *render.Renderer
	chunks   []*sls.Chunk
	policies map[string]top.Policy

	unknown diag.List // where an SLS file depends on Python
	leftOut []string  // the names of such files, on either side
}

func (s selection) compile(ctx context.Context, used *reads) (compiled, error) {
	if s.version.Tree == nil {
		return compiled{renderer: render.New(tree.FromList(nil), s.node, nil)}, nil
	}
	settings, err := top.ReadSettings(s.version.Tree, s.version.Cache)
	if err != nil {
		return compiled{}, err
	}
	asker := s.node.Grains.Copy() // the mine reads them, for allow_tgt and exclude_minion
	used.grains.Watch(asker)
	recorded := preview.WithPython(s.node.Host, s.version.Tree.States, s.version.Cache)
	host := recordingHost{mine.Caller{Grains: asker, Pillar: s.node.Pillar, Source: s.version.mine}.Behind(recorded), used}
	newRenderer := func() *render.Renderer {
		renderer := render.New(s.version.Tree.States, render.Node{Grains: s.node.Grains, Pillar: s.node.Pillar, Host: host}, s.version.Cache)
		renderer.WatchGrains(&used.grains)
		return renderer
	}
	c := compiled{renderer: newRenderer()}
	if c.chunks, err = sls.Compile(ctx, c.renderer, s.names); needsOnlyPython(err) {
		c, err = compileWithoutPython(ctx, newRenderer(), s.names)
	}
	c.policies = settings.Certificates
	return c, err
}

// compare previews each side on a new node and, if their files differ, HEAD once more on the node that BASE left.
func (c Comparison) compare(ctx context.Context, base, head selection, used *reads) *Outcome {
	before, baseErr := base.compile(ctx, used)
	after, headErr := head.compile(ctx, used)
	if baseErr != nil || headErr != nil {
		return failures(baseErr, headErr)
	}
	before.leaveOut(after.leftOut)
	after.leaveOut(before.leftOut)
	basePreview, err := previewSide(ctx, base.version.policies, before)
	if err != nil {
		return failure(Base, err)
	}
	headPreview, err := previewSide(ctx, head.version.policies, after)
	if err != nil {
		return failure(Head, err)
	}
	d, err := newDiffer(basePreview, headPreview)
	if err == nil && c.Published {
		d.markPrivate()
	}
	if err == nil && d.differs() {
		// Templates may have changed the renderer's grains and pillar, so it cannot serve twice.
		if after, err = head.compile(ctx, used); err == nil {
			after.leaveOut(before.leftOut)
			err = d.upgrade(after.excuse(basePreview.node.Next(ctx, after.renderer, after.chunks)))
		}
	}
	if err != nil {
		return failure(Head, err)
	}
	for _, problem := range after.unknown {
		d.warnOfPython(Head, problem)
	}
	for _, problem := range before.unknown {
		if !slices.ContainsFunc(after.unknown, func(p diag.Problem) bool {
			return p.Class == problem.Class && path.Base(p.File) == path.Base(problem.File)
		}) {
			d.warnOfPython(Base, problem)
		}
	}
	return d.outcome()
}
