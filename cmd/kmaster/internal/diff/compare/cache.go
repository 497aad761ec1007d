package compare

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"

	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
)

type digest [sha256.Size]byte

// inputs are all that the node's part of a comparison can depend on, the two trees aside.
type inputs struct {
	fixed   digest // everything but the next two
	grains  [2]*value.Dict
	answers string
}

// reads is which of the inputs that differ from node to node a comparison has looked at.
type reads struct {
	grains value.Reads
	host   bool
}

func newInputs(base, head selection, answers string) inputs {
	var data []byte
	for _, s := range []selection{base, head} {
		data = appendExact(appendExact(data, value.Strings(s.names)), s.node.Pillar)
		for key, grain := range s.node.Grains.All() {
			data = appendExact(data, key)
			if _, recorded := key.(string); !recorded {
				data = appendExact(data, grain)
			}
		}
		data = append(data, ';')
	}
	return inputs{sha256.Sum256(data), [2]*value.Dict{base.node.Grains, head.node.Grains}, answers}
}

func (in inputs) digestOf(set *readSet) digest {
	var data []byte
	if set.host {
		data = appendText(data, in.answers)
	}
	for _, grains := range in.grains {
		for _, key := range set.keys {
			data = appendExact(data, grains.Get(key))
		}
	}
	return sha256.Sum256(data)
}

// outcomeCache lets nodes share an outcome. A comparison that read only some grains has the same result for any node
// that agrees on those and on the other inputs, whatever its id and addresses are.
type outcomeCache struct {
	mu     sync.RWMutex
	groups map[digest][]*readSet
}

// readSet holds the outcomes of the comparisons that looked at the same inputs, by the values of those.
type readSet struct {
	keys     []string
	host     bool
	outcomes map[digest]*Outcome
}

func (m *outcomeCache) get(in inputs) *Outcome {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, set := range m.groups[in.fixed] {
		if result := set.outcomes[in.digestOf(set)]; result != nil {
			return result
		}
	}
	return nil
}

func (m *outcomeCache) put(in inputs, used *reads, result *Outcome) {
	// Without a bound, nodes that each read other grains would make every search longer.
	const mostReadSets = 64
	m.mu.Lock()
	defer m.mu.Unlock()
	sets, own := m.groups[in.fixed], &readSet{used.grains.Keys(), used.host, map[digest]*Outcome{}}
	if at := slices.IndexFunc(sets, func(set *readSet) bool { return set.host == own.host && slices.Equal(set.keys, own.keys) }); at >= 0 {
		own = sets[at]
	} else if len(sets) < mostReadSets {
		m.groups[in.fixed] = append(sets, own)
	}
	own.outcomes[in.digestOf(own)] = result
}

// recordingHost notes what a comparison asks of the host.
type recordingHost struct {
	render.Host
	used *reads
}

func (h recordingHost) Has(function string) (bool, error) {
	h.used.host = true
	return h.Host.Has(function)
}

func (h recordingHost) Call(ctx context.Context, call render.Call) (value.Value, error) {
	h.used.host = true
	return h.Host.Call(ctx, call)
}
