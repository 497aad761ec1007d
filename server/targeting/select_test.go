package targeting_test

import (
	"testing"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

func TestOnlyATargetOnGrainsAsksAndOnlyNewsIsWritten(t *testing.T) {
	f := mastertest.New(t)
	rack := func(name string) []byte { return must.Get(wire.EncodeGrains(value.NewDict("rack", name))) }
	stream := must.Get(mastertest.Hello(f.Ctx, f.Minion("a"), rack("r1")))
	answers := make(chan []byte, 1)
	go func() {
		for message, err := stream.Recv(); err == nil; message, err = stream.Recv() {
			answer := &pb.GrainsAnswer{Number: message.GetAskGrains().GetNumber()}
			select {
			case answer.Grains = <-answers:
				_ = stream.Send(&pb.AttachRequest{Message: &pb.AttachRequest_Grains{Grains: answer}}) // Recv has the reason
			default:
				t.Errorf("the node was sent %v", message)
			}
		}
	}()
	admin := f.Client()
	selects := func(target string, wantEntries uint64) {
		t.Helper()
		before := f.Store.Index()
		if nodes := must.Get(admin.Nodes(f.Ctx, target)); len(nodes) != 1 || f.Store.Index()-before != wantEntries {
			t.Errorf("%s selected %v, and wrote %d entries", target, nodes, f.Store.Index()-before)
		}
	}
	selects("a or role:web or provider:gce", 0)
	selects("G@rack:r9 or a", 0)
	answers <- nil
	selects("G@rack:r1", 0)
	answers <- rack("r2")
	selects("G@rack:r2", 1)
}
