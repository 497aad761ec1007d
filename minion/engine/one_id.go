package engine

import (
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
)

// WithRequisites returns, in order, the chunks that have an ID and all that must run before them. As for Salt's
// state.sls_id, nothing that reacts to them is among those, and nothing listens.
func WithRequisites(chunks []*sls.Chunk, id string) ([]*sls.Chunk, error) {
	needs := requisitesOf(chunks)
	wanted := map[*sls.Chunk]bool{}
	for queue := slices.DeleteFunc(slices.Clone(chunks), func(c *sls.Chunk) bool { return c.ID != id }); len(queue) > 0; queue = queue[1:] {
		if chunk := queue[0]; !wanted[chunk] {
			wanted[chunk], queue = true, append(queue, needs.before[chunk]...)
		}
	}
	var selected []*sls.Chunk
	for _, chunk := range chunks {
		if !wanted[chunk] {
			continue
		}
		for _, later := range needs.after[chunk] {
			if !wanted[later] {
				return nil, diag.At(chunk.Pos, "nothing was run, because this state prepares by prereq for one that would not run: call that one, or apply the SLS")
			}
		}
		own := *chunk
		own.Args = chunk.Args.Copy()
		own.Args.Delete("listen")
		own.Args.Delete(listenIn)
		selected = append(selected, &own)
	}
	return selected, nil
}

// neighbours has, for each chunk, those that must run before it and those for which it is a prereq.
type neighbours struct{ before, after map[*sls.Chunk][]*sls.Chunk }

func requisitesOf(chunks []*sls.Chunk) neighbours {
	tasks := make([]*task, len(chunks))
	for i, chunk := range chunks {
		tasks[i] = &task{}
		tasks[i].Chunk = chunk
	}
	index, n := newIndex(tasks), neighbours{map[*sls.Chunk][]*sls.Chunk{}, map[*sls.Chunk][]*sls.Chunk{}}
	for _, chunk := range chunks {
		for key, written := range chunk.Args.All() {
			kind, isRequisite := requisiteNames[value.Str(key)]
			if !isRequisite || kind == listen {
				continue
			}
			targets, _ := index.resolve(written) // the run reports one that is missing
			for target := range targets.all() {
				if kind == prereq {
					n.before[target.Chunk], n.after[chunk] = append(n.before[target.Chunk], chunk), append(n.after[chunk], target.Chunk)
				} else {
					n.before[chunk] = append(n.before[chunk], target.Chunk)
				}
			}
		}
	}
	return n
}
