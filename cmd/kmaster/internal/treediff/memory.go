package treediff

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"kmaster/internal/salt/value"
)

type digest [sha256.Size]byte

// inputs are all that the node's part of a comparison can depend on, the two trees aside.
type inputs struct {
	fixed   digest // everything but the next two
	grains  [2]*value.Dict
	answers string
}

// usage is which of the inputs that differ from node to node a comparison has looked at.
type usage struct {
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

func (in inputs) seenBy(set *readSet) digest {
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

// appendExact encodes v so that no two values which a template could tell apart give the same bytes.
func appendExact(data []byte, v value.Value) []byte {
	switch v := v.(type) {
	case string:
		return appendText(data, v)
	case value.Secret:
		return appendText(append(data, '!'), value.SecretTexts(v)[0])
	case *value.List:
		return appendItems(append(data, '['), v.Items)
	case value.Tuple:
		return appendItems(append(data, '('), v)
	case *value.Dict:
		data = strconv.AppendBool(append(data, '{'), v != nil && v.Ordered)
		for key, item := range v.All() {
			data = appendExact(appendExact(data, key), item)
		}
		return append(data, '}')
	}
	return fmt.Appendf(data, "<%T %#[1]v>", v)
}

func appendText(data []byte, text string) []byte {
	return append(append(strconv.AppendInt(data, int64(len(text)), 10), '"'), text...)
}

func appendItems(data []byte, items []value.Value) []byte {
	for _, item := range items {
		data = appendExact(data, item)
	}
	return append(data, ']')
}

// memory lets nodes share an outcome. A comparison that read only some grains takes the same course for any node
// that agrees on those and on the other inputs, whatever its id and addresses are.
type memory struct {
	mu     sync.RWMutex
	groups map[digest][]*readSet
}

// readSet holds the outcomes of the comparisons that looked at the same inputs, by the values of those.
type readSet struct {
	keys     []string
	host     bool
	outcomes map[digest]*Outcome
}

func (m *memory) recall(in inputs) *Outcome {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, set := range m.groups[in.fixed] {
		if result := set.outcomes[in.seenBy(set)]; result != nil {
			return result
		}
	}
	return nil
}

func (m *memory) keep(in inputs, used *usage, result *Outcome) {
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
	own.outcomes[in.seenBy(own)] = result
}
