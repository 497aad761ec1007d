package fsm

import (
	"fmt"
	"io"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// Image is the state at one moment, and what it refers to outside itself.
type Image struct {
	Nodes, Jobs int
	Revisions   []*pb.Revision
	Packs       []string
	records     Snapshot
}

// Image is quick to take, and stays as it is while commands go on.
func (s *State) Image() *Image {
	image, packs := &Image{records: s.Snapshot()}, map[string]bool{}
	for _, record := range image.records {
		switch item := record.Item.(type) {
		case *storepb.Record_Node:
			image.Nodes++
		case *storepb.Record_Job, *storepb.Record_Workflow:
			image.Jobs++
		case *storepb.Record_Revision:
			image.Revisions = append(image.Revisions, item.Revision)
		case *storepb.Record_Task:
			packs[item.Task.Detail.GetPack()] = true
		}
	}
	delete(packs, "")
	image.Packs = sortedKeys(packs)
	return image
}

// Write writes the state, the same each time.
func (i *Image) Write(w io.Writer) error { return i.records.Write(w) }

// ReadImage returns the state that an Image wrote, as a cluster that is restored from it must start: with its open
// jobs and workflows cancelled, which it lists, and with no automatic job until a user has applied again.
func ReadImage(r io.Reader, taken time.Time) (s *State, cancelled []string, err error) {
	s = New()
	if err := s.Restore(r); err != nil {
		return nil, nil, err
	}
	reason := fmt.Sprintf("the cluster was restored from a backup of %s, and the node may have run the job after that", taken.UTC().Format(time.RFC3339))
	commands := []*storepb.Command{{Change: &storepb.Command_Restore{Restore: &storepb.Restore{}}}}
	cancelled = sortedKeys(s.openJobs)
	for _, id := range cancelled {
		commands = append(commands, &storepb.Command{Change: &storepb.Command_CancelJob{CancelJob: &storepb.CancelJob{Job: id, Reason: reason}}})
	}
	for _, w := range s.openWorkflows {
		cancelled = append(cancelled, w.record.Id)
	}
	for _, command := range commands {
		command.Version, command.Time, command.User = Version, timestamppb.Now(), "kmaster:restore"
		if err := s.Apply(command); err != nil {
			return nil, nil, err
		}
	}
	return s, cancelled, nil
}

// predatesRestore reports whether a desired state comes from a backup, so that its node may since have had a newer one.
func (d *data) predatesRestore(desired *storepb.Desired) bool {
	return d.restoredSequence > 0 && desired.GetSequence() <= d.restoredSequence
}

// NodesAwaitingApplyAfterRestore counts the nodes that get no renewal and no fleet change, because their revision comes from a backup.
func (s *State) NodesAwaitingApplyAfterRestore() (nodes int) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, node := range s.nodes {
		if desired := effectiveDesired(node); desired != nil && s.predatesRestore(desired) {
			nodes++
		}
	}
	return nodes
}
