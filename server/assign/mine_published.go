package assign

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"kmaster/internal/base/shellquote"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/pillar"
	storepb "kmaster/proto/kmaster/store/v1"
)

// keptPublications is for each node: a job's revision, its own, and a dry run's.
const keptPublications = 3

// maxPublication bounds the memory of one.
const maxPublication = 256 << 10

// publication is what one pillar of a node publishes. Keeping it spares each question a pass over the fleet's pillars.
type publication struct {
	node   *storepb.Node
	source *storepb.Desired

	mu        sync.Mutex
	published mine.Published // nil until it is known
}

func (p *publication) isFor(node *storepb.Node, source *storepb.Desired) bool {
	old := p.node
	return p.source.Revision == source.Revision && bytes.Equal(p.source.SealedSet, source.SealedSet) && bytes.Equal(old.Grains, node.Grains) &&
		slices.Equal(old.Roles, node.Roles) && old.Provider == node.Provider && old.Number == node.Number && slices.Equal(old.Addresses, node.Addresses)
}

// publishingSource returns the pillar that says what a node publishes to a job. That is the job's revision, so that a first
// apply, a targeted one and a dry run all see what the tree says, unless the node has since had a newer one. The job's
// --set values count only for its own nodes.
func (m *Mine) publishingSource(job *storepb.Job, node *storepb.Node) *storepb.Desired {
	source, own := SourceOf(job), cmp.Or(node.Begun, node.Desired)
	if theirs, task := m.assigner.state.Task(job.Id, node.Id); task != nil && SourceOf(theirs) != nil {
		return SourceOf(theirs)
	}
	if source == nil || own.GetRevision() == source.Revision || own.GetSequence() > cmp.Or(job.DesiredSequence, job.Sequence) {
		return own
	}
	return &storepb.Desired{Revision: source.Revision}
}

// publishedBy falls back on a node's desired state if the job's pillar fails for it, since it then stays as it is.
func (m *Mine) publishedBy(ctx context.Context, job *storepb.Job, node *storepb.Node) (mine.Published, error) {
	source := m.publishingSource(job, node)
	if source == nil { // in a call, on nodes that have no tree
		return mine.Published{}, nil
	}
	published, err := m.publishedIn(ctx, node, source)
	if err != nil && node.Desired != nil {
		published, err = m.publishedIn(ctx, node, node.Desired)
	}
	return published, err
}

func (m *Mine) publishedIn(ctx context.Context, node *storepb.Node, source *storepb.Desired) (mine.Published, error) {
	p := m.publicationOf(node, source)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.published != nil {
		return p.published, nil
	}
	var malformed error
	err := m.assigner.evaluate(ctx, func(ctx context.Context) error {
		grains, err := grainsOf(node)
		if err != nil {
			return err
		}
		_, data, err := m.assigner.pillarOf(ctx, grains, source, pillar.Keys{})
		if err != nil {
			return err
		}
		if size := budget.From(ctx).Measure(data.Get("mine_functions")); size.Structure+size.Text > maxPublication {
			malformed = fmt.Errorf("its mine_functions is past the size limit of %d KiB", maxPublication>>10)
		} else {
			p.published, malformed = mine.PublishedBy(data)
		}
		return nil
	})
	if err != nil { // the cause may quote that node's pillar or grains, which are not the asker's
		return nil, fmt.Errorf("its pillar fails; see why with `kmaster apply --dry-run --target %s`", shellquote.Quote(node.Id))
	}
	return p.published, malformed
}

func (m *Mine) publicationOf(node *storepb.Node, source *storepb.Desired) *publication {
	m.mu.Lock()
	defer m.mu.Unlock()
	kept := m.publications[node.Id]
	if at := slices.IndexFunc(kept, func(p *publication) bool { return p.isFor(node, source) }); at >= 0 {
		return kept[at]
	}
	if state := m.assigner.state; len(m.publications) > 2*state.NodeCount() {
		maps.DeleteFunc(m.publications, func(id string, _ []*publication) bool { return state.Node(id) == nil })
	}
	p := &publication{node: node, source: source}
	m.publications[node.Id] = slices.Insert(kept[:min(len(kept), keptPublications-1)], 0, p)
	return p
}
