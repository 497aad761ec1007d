package fsm

import (
	"testing"

	pb "kmaster/proto/kmaster/v1"
)

func TestOnlyACallThatReadsAndGetsNoSecretGoesWithoutAClaim(t *testing.T) {
	for call, want := range map[*pb.Call]effect{
		{}:                                   runsCommands,
		{WithoutTree: true}:                  runsCommands,
		{DryRun: true, WithoutTree: true}:    readsNode,
		{ReadsOnly: true}:                    readsNode,
		{ReadsOnly: true, WithoutTree: true}: answersOnly,
		{ReadsOnly: true, WithoutTree: true, SealedArguments: []byte{1}}: readsNode,
	} {
		spec := &pb.JobSpec{Work: &pb.JobSpec_Call{Call: call}}
		if got := kindOf(spec); got.effect != want || got.action != "call" || NeedsClaim(spec) != (want != answersOnly) {
			t.Errorf("%v has the effect %d, want %d", call, got.effect, want)
		}
	}
}
