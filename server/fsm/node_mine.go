package fsm

import (
	"hash/crc32"
	"slices"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/minedata"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// mineEditions counts the changes under the names of the mine, of which many share a counter. It is in no snapshot,
// and only tells a master that an answer which it has kept is out of date.
type mineEditions [256]uint64

func (e *mineEditions) of(name string) *uint64 {
	return &e[crc32.ChecksumIEEE([]byte(name))%uint32(len(e))]
}

func (e *mineEditions) note(old, next *pb.Mine) {
	if old.GetFlushed() != next.GetFlushed() {
		for i := range e {
			e[i]++
		}
	}
	for _, name := range slices.Concat(old.GetDeleted(), next.GetDeleted()) {
		*e.of(name)++
	}
	for _, entry := range slices.Concat(old.GetEntries(), next.GetEntries()) {
		if !proto.Equal(minedata.Entry(old, entry.Name), minedata.Entry(next, entry.Name)) {
			*e.of(entry.Name)++
		}
	}
}

// MineEdition returns a number that changes when any node changes what it has stored under a name.
func (s *State) MineEdition(name string) uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return *s.mineEditions.of(name)
}

func (c *change) changeMine(command *storepb.ChangeMine) error {
	old := c.nodes[command.Node].GetMine()
	next, err := minedata.Apply(old, command.Change)
	if err != nil {
		return Refusal(err.Error())
	}
	c.mineEditions.note(old, next)
	return c.updateNode(command.Node, func(node *storepb.Node) { node.Mine = next })
}
