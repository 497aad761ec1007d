package catalog

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/member"
	"kmaster/internal/mine"
	"kmaster/internal/value"
	"kmaster/internal/wire"
	pb "kmaster/proto/kmaster/v1"
)

const (
	maxMineQuery  = 16 << 10
	maxMineAnswer = 8 << 20
	// The nodes of a job mostly ask the same, so they share each answer for a while. Otherwise the cost of a job
	// would grow with the square of the fleet.
	keptAnswers = 16
	answerLife  = time.Minute
)

type mineAnswer struct {
	key     string
	expires time.Time
	get     func() ([]byte, error)
}

// Mine answers a query from the grains of the enrolled nodes, with an encoded Value that is shared.
// Nodegroups come from the revision.
func (c *Catalog) Mine(revision string, request *pb.QueryMineRequest) ([]byte, error) {
	key, err := proto.MarshalOptions{Deterministic: true}.Marshal(request)
	if err != nil {
		return nil, err
	}
	if len(key) > maxMineQuery {
		return nil, fmt.Errorf("the query is past the mine query limit of %d KiB", maxMineQuery>>10)
	}
	c.mu.Lock()
	c.answers = slices.DeleteFunc(c.answers, func(a mineAnswer) bool { return time.Now().After(a.expires) })
	answer := mineAnswer{string(key), time.Now().Add(answerLife), sync.OnceValues(func() (data []byte, err error) {
		// Not the caller's context: others may be waiting for the same answer.
		err = c.evaluate(context.Background(), func(ctx context.Context) error {
			data, err = c.answerMine(ctx, revision, request)
			return err
		})
		return data, err
	})}
	if at := slices.IndexFunc(c.answers, func(a mineAnswer) bool { return a.key == answer.key }); at >= 0 {
		answer = c.answers[at]
		c.answers = slices.Delete(c.answers, at, at+1)
	}
	c.answers = slices.Insert(c.answers[:min(len(c.answers), keptAnswers-1)], 0, answer)
	c.mu.Unlock()
	return answer.get()
}

func (c *Catalog) answerMine(ctx context.Context, revision string, request *pb.QueryMineRequest) ([]byte, error) {
	query, err := wire.DecodeMineQuery(request)
	if err != nil {
		return nil, err
	}
	settings, err := c.settings(revision)
	if err != nil {
		return nil, err
	}
	var nodes []mine.Node
	for _, node := range c.state.Nodes() {
		if len(node.Grains) > 0 || query.Function == member.MineFunction { // one that has never connected has nothing else in the mine
			nodes = append(nodes, mine.Node{ID: node.Id, Grains: func() (*value.Dict, error) { return grainsOf(node) }})
		}
	}
	pairs, size := &pb.Items{}, 0
	err = mine.Answer(ctx, query, settings.Groups, nodes, func(id string, result value.Value) error {
		pair, err := wire.EncodeValue(value.NewList(id, result))
		if size += proto.Size(pair); size > maxMineAnswer {
			return fmt.Errorf("the answer is past the mine limit of %d MiB; narrow the target, or ask for grains.item", maxMineAnswer>>20)
		}
		pairs.Items = append(pairs.Items, pair.GetList().GetItems()...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return proto.Marshal(&pb.Value{Kind: &pb.Value_Dict{Dict: pairs}})
}
