package work

import (
	"testing"

	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

func TestEveryKindOfWorkInTheAPIIsRegistered(t *testing.T) {
	must.Equal(t, "the number of kinds", len(kinds), workField.Fields().Len())
	for i := range workField.Fields().Len() {
		spec := &pb.JobSpec{}
		spec.ProtoReflect().Mutable(workField.Fields().Get(i))
		if KindOf(spec) == (noWork{}) {
			t.Errorf("%v has no kind", spec)
		}
	}
	must.FailWith(t, KindOf(nil).validate(nil), "nothing to do")
}
