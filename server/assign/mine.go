package assign

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/minedata"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/value"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

const (
	maxMineQuery  = 16 << 10
	maxMineAnswer = 8 << 20
	// The nodes of a job mostly ask the same, so they share each answer for a while. Otherwise the cost of a job
	// would grow with the square of the fleet.
	keptAnswers = 16
	answerLife  = time.Minute
)

// Mine answers mine.get from what nodes have published, and from their grains.
type Mine struct {
	assigner *Assigner

	mu           sync.Mutex
	answers      []mineAnswer // most recently used first
	publications map[string][]*publication
}

// NewMine returns the mine of an assigner's nodes.
func NewMine(a *Assigner) *Mine { return &Mine{assigner: a, publications: map[string][]*publication{}} }

type mineKey struct {
	job, revision, target, targetType, name string
	edition                                 uint64 // so that a later stage finds what an earlier one has published
}

type mineAnswer struct {
	key     mineKey
	expires time.Time
	get     func() (*mineRows, error)
}

// mineRows is an answer before allow_tgt is applied. If no row has one, only the encoded whole is kept.
type mineRows struct {
	whole  []byte
	pairs  [][]*pb.Value
	allows []mine.Allow
	groups target.Groups
}

// Answer returns an encoded Value, which may be shared, for a query that a node makes in a job.
func (m *Mine) Answer(ctx context.Context, job *storepb.Job, asker *storepb.Node, request *pb.QueryMineRequest) ([]byte, error) {
	if proto.Size(request) > maxMineQuery {
		return nil, fmt.Errorf("the query is past the mine query limit of %d KiB", maxMineQuery>>10)
	}
	query, err := wire.DecodeMineQuery(request)
	if err != nil {
		return nil, err
	}
	if query.Name() == nodefacts.RemovedFunction {
		return m.removed(job, query)
	}
	if protocol, _ := wire.AgreeProtocol(ctx); protocol == 1 && query.Function != nodefacts.MineFunction {
		own, err := m.publishedBy(ctx, job, asker)
		if err == nil {
			query.Alias, err = own.AliasFor(query)
		}
		if err != nil {
			return nil, err
		}
	}
	rows, err := m.shared(job, query)
	if err != nil {
		return nil, err
	}
	return rows.readBy(asker)
}

func (m *Mine) shared(job *storepb.Job, query mine.Query) (*mineRows, error) {
	// Not the caller's context: others may be waiting for the same answer.
	answer := mineAnswer{
		mineKey{job.Id, revisionOf(job), query.Target, query.TargetType, query.Name(), m.assigner.state.MineEdition(query.Name())}, time.Now().Add(answerLife),
		sync.OnceValues(func() (*mineRows, error) {
			ctx, stop := m.assigner.forJob(job.Id)
			defer stop()
			return m.search(ctx, job, query)
		}),
	}
	m.mu.Lock()
	m.answers = slices.DeleteFunc(m.answers, func(a mineAnswer) bool { return time.Now().After(a.expires) })
	if at := slices.IndexFunc(m.answers, func(a mineAnswer) bool { return a.key == answer.key }); at >= 0 {
		answer = m.answers[at]
		m.answers = slices.Delete(m.answers, at, at+1)
	}
	m.answers = slices.Insert(m.answers[:min(len(m.answers), keptAnswers-1)], 0, answer)
	m.mu.Unlock()
	return answer.get()
}

func (m *Mine) search(ctx context.Context, job *storepb.Job, query mine.Query) (rows *mineRows, err error) {
	a := m.assigner
	var search mine.Search
	var groups target.Groups
	var nodes []mine.Node
	var needed map[int]*storepb.Node
	err = a.evaluate(ctx, func(ctx context.Context) error {
		settings, err := a.settings(revisionOf(job))
		if err != nil && revisionOf(job) != "" { // a call may have no tree, and then has no nodegroups
			return err
		}
		groups, nodes, needed = settings.Groups, nil, map[int]*storepb.Node{}
		if search, err = mine.NewSearch(query, groups); err != nil {
			return err
		}
		for _, node := range a.state.Nodes() {
			if len(node.Grains) == 0 && query.Name() != nodefacts.MineFunction { // one that has never connected has nothing else in the mine
				continue
			}
			nodes = append(nodes, mineNode(node))
			if ctx.Err() == nil && search.NeedsPublished(nodes[len(nodes)-1]) {
				needed[len(nodes)-1] = node
			}
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	// Each pillar is evaluated by itself, within its own limits.
	for i, node := range needed {
		published, err := m.publishedBy(ctx, job, node)
		if err != nil {
			return nil, fmt.Errorf("cannot tell what %s publishes: %w", node.Id, err)
		}
		nodes[i].Published = func() (mine.Published, error) { return published, nil }
	}
	err = a.evaluate(ctx, func(ctx context.Context) error {
		rows = &mineRows{groups: groups}
		return rows.collect(ctx, search, nodes)
	})
	return rows, err
}

func mineNode(node *storepb.Node) mine.Node {
	return mine.Node{
		ID: node.Id, Grains: func() (*value.Dict, error) { return grainsOf(node) },
		Stored: func(name string) mine.Stored { return minedata.Lookup(node.Mine, name) },
		Fixed: func() *value.Dict {
			fixed := value.NewDict()
			fsm.FactsOf(node).Assign(fixed)
			return fixed
		},
	}
}

func (r *mineRows) collect(ctx context.Context, search mine.Search, nodes []mine.Node) error {
	size := 0
	err := search.Answer(ctx, nodes, func(row mine.Row) error {
		pair, err := wire.EncodeValue(value.NewList(row.ID, row.Result))
		size += proto.Size(pair)
		if size > maxMineAnswer {
			return fmt.Errorf("the answer is past the mine limit of %d MiB; narrow the target, or ask for grains.item", maxMineAnswer>>20)
		}
		r.pairs, r.allows = append(r.pairs, pair.GetList().GetItems()), append(r.allows, row.Allow)
		return err
	})
	if err == nil && !slices.ContainsFunc(r.allows, func(allow mine.Allow) bool { return allow.Target != "" }) {
		r.whole, err = encodePairs(slices.Concat(r.pairs...))
		r.pairs, r.allows = nil, nil
	}
	return err
}

func (r *mineRows) readBy(asker *storepb.Node) ([]byte, error) {
	if r.allows == nil {
		return r.whole, nil
	}
	grains, err := grainsOf(asker)
	if err != nil {
		return nil, err
	}
	reader := mine.Reader{Grains: grains, Unvouched: asker.Unvouched, Groups: r.groups}
	var items []*pb.Value
	for i, pair := range r.pairs {
		if may, err := reader.May(r.allows[i]); err != nil {
			return nil, err
		} else if may {
			items = append(items, pair...)
		}
	}
	return encodePairs(items)
}

func encodePairs(items []*pb.Value) ([]byte, error) {
	return proto.Marshal(&pb.Value{Kind: &pb.Value_Dict{Dict: &pb.Items{Items: items}}})
}
