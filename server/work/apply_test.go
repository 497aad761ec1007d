package work_test

import (
	"testing"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

func TestAGrainStaysLiteralInThePillar(t *testing.T) {
	t.Parallel()
	f := mastertest.New(t)
	api := f.Minion("a")
	const grain = `{{ 6 * 7 }}", admin: true, x: "{% include 'top.sls' %}`
	job := f.SubmitApply("a", "rack: {{ grains.rack | json }}")
	work := must.Get(api.Claim(f.Ctx, &pb.ClaimRequest{Job: job, Grains: must.Get(wire.EncodeGrains(value.NewDict("rack", grain)))}))
	if pillar := must.Get(wire.DecodeDict(work.GetApply().GetPillar())); pillar.Len() != 1 || pillar.Get("rack") != grain {
		t.Errorf("the pillar is %s", value.Repr(pillar))
	}
}
