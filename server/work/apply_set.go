package work

import (
	"errors"
	"strings"

	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// withoutSet returns a copy of a spec as it is stored.
func withoutSet(spec *pb.JobSpec) *pb.JobSpec {
	spec = proto.CloneOf(spec)
	if apply := spec.GetApply(); apply != nil {
		apply.Set, apply.SetKeys = nil, keysOf(apply)
	}
	return spec
}

// keysOf returns the keys of the --set values of a dry run that saves a plan, for its reviewer.
func keysOf(apply *pb.Apply) (keys []string) {
	for _, override := range apply.Set {
		if key, _, found := strings.Cut(override, "="); found && apply.SavePlan {
			keys = append(keys, key)
		}
	}
	return keys
}

// sealSet returns a job's --set values, sealed. Those that the revision has had before get the same bytes, so that the
// state machine can tell a repeat from a change.
func (j *Jobs) sealSet(apply *pb.Apply, from uint64) ([]byte, error) {
	if from == 0 && len(apply.GetSet()) == 0 {
		return nil, nil
	}
	current, previous := j.Store.Defaults()
	for _, earlier := range append([]*storepb.Desired{current, previous, j.Store.LastApplied(apply.GetRevision())}, j.Store.EarlierDesired(apply.GetRevision())...) {
		named := from > 0 && earlier.GetSequence() == from && earlier.Revision == apply.GetRevision() && len(apply.Set) == 0
		if named || from == 0 && j.Assigner.SameSet(earlier.GetSealedSet(), apply.Set) {
			return earlier.SealedSet, nil
		}
	}
	if from == 0 {
		return j.Assigner.SealSet(apply.Set)
	}
	if apply.GetChoice() != "" { // adoptChoice finds them
		return nil, nil
	}
	return nil, errors.New("the apply to go back to has been superseded meanwhile: run the command again")
}
