package minedata_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/minedata"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

func TestAnyChangeStaysWithinTheLimitAndMayBeRepeated(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 2))
	name, chance := func() string { return fmt.Sprint("n", random.IntN(6)) }, func(one int) bool { return random.IntN(one) == 0 }
	var stored *pb.Mine
	refused := 0
	for range 500 {
		change := &pb.MineChange{Flush: chance(20), Clear: chance(20), Refresh: chance(5), Prune: chance(2), FromGrains: []string{name()}}
		if chance(4) {
			change.Delete = name()
		}
		for range random.IntN(3) {
			entry := &pb.MineEntry{Name: name(), Call: []string{"", "a"}[random.IntN(2)]}
			if !chance(5) {
				entry.Value = must.Get(minedata.Encode(strings.Repeat("x", random.IntN(100<<10))))
			}
			change.Entries = append(change.Entries, entry)
		}
		before := proto.CloneOf(stored)
		next, err := minedata.Apply(stored, change)
		must.Equal(t, "the old mine is intact", proto.Equal(before, stored), true)
		if err != nil {
			refused++
			continue
		}
		stored = next
		must.Equal(t, "within the limit", proto.Size(stored) < minedata.MaxSize+1<<10, true)
		must.Equal(t, "a repeat differs", must.Get(minedata.Differs(stored, change)), false)
	}
	must.Equal(t, "the limit was met", refused > 0, true)
}

func TestCheckRefusesWhatNoMinionSends(t *testing.T) {
	secret := must.Get(proto.Marshal(must.Get(wire.EncodeValue(value.NewDict("", value.NewSecret("x"))))))
	for want, entry := range map[string]*pb.MineEntry{
		"from 1 to":            {},
		"only a master":        {Name: "kmaster.node"},
		"cannot hold a secret": {Name: "a", Value: secret},
		`"damaged"`:            {Name: "damaged", Value: []byte{0xff}},
		"KiB for a result":     {Name: "a", Value: make([]byte, minedata.MaxValue+1)},
	} {
		must.FailWith(t, minedata.Check(&pb.MineChange{Entries: []*pb.MineEntry{entry}}), want)
	}
}
