package mine

import (
	"context"
	"fmt"
	"sync"

	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// Alone returns the source for a node that knows no other.
func Alone(grains, data *value.Dict) Source { return AloneWith(grains, data, nil) }

// AloneWith is Alone for a node that has run functions for the mine.
func AloneWith(grains, data *value.Dict, stored func(name string) Stored) Source {
	return among(nil, []*value.Dict{grains}, stored, func(context.Context, *value.Dict) (Published, error) { return PublishedBy(data) })
}

// InTree returns the source that a master would be if the fleet with these grains applied a tree. It works out each
// answer once, however many nodes ask.
func InTree(t *tree.Tree, set []string, cache *render.Cache, fleet []*value.Dict) Source {
	settings, err := top.ReadSettings(t, cache)
	if err != nil {
		return func(context.Context, Query) (*value.Dict, error) { return nil, err }
	}
	type publishedKey struct{ grains, set string }
	return among(settings.Groups, fleet, nil, func(ctx context.Context, grains *value.Dict) (Published, error) {
		key := publishedKey{value.Repr(grains), fmt.Sprintf("%q", set)}
		return render.Memo(cache, key, len(key.grains)/8, func() (Published, error) {
			data, err := pillar.Compile(render.WithTrace(ctx, nil), t, grains, set, cache)
			if err != nil {
				return nil, err
			}
			return PublishedBy(data)
		})
	})
}

func among(groups target.Groups, fleet []*value.Dict, stored func(string) Stored, published func(context.Context, *value.Dict) (Published, error)) Source {
	search := func(ctx context.Context, query Query) (rows []Row, err error) {
		nodes := make([]Node, len(fleet))
		for i, grains := range fleet {
			nodes[i] = Node{
				ID: value.Str(grains.Get("id")), Fixed: func() *value.Dict { return grains },
				Stored:    stored,
				Grains:    func() (*value.Dict, error) { return grains, nil },
				Published: func() (Published, error) { return published(ctx, grains) },
			}
		}
		s, err := NewSearch(query, groups)
		if err == nil {
			err = s.Answer(ctx, nodes, func(row Row) error {
				rows = append(rows, row)
				return nil
			})
		}
		return rows, err
	}
	var answers sync.Map
	return func(ctx context.Context, query Query) (*value.Dict, error) {
		once, _ := answers.LoadOrStore([3]string{query.Target, query.TargetType, query.Name()},
			sync.OnceValues(func() ([]Row, error) { return search(ctx, query) }))
		rows, err := once.(func() ([]Row, error))()
		if err != nil {
			return nil, err
		}
		answer, reader := value.NewDict(), Reader{Grains: query.Asker, Groups: groups}
		for _, row := range rows {
			if may, err := reader.May(row.Allow); err != nil {
				return nil, err
			} else if may {
				answer.Set(row.ID, value.DeepCopy(row.Result))
			}
		}
		return answer, nil
	}
}
