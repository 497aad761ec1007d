package fsm

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protodelim"

	"kmaster/internal/base/wait"
	storepb "kmaster/proto/kmaster/store/v1"
)

// Snapshot is the state at one moment. It only points to records, so it is quick to take and can be written
// while commands go on. Equal states give equal snapshots.
type Snapshot []*storepb.Record

// Snapshot returns the state as it is now.
func (s *State) Snapshot() Snapshot {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.snapshot()
}

func (d *data) snapshot() Snapshot {
	records := Snapshot{
		{Item: &storepb.Record_Version{Version: d.version}},
		{Item: &storepb.Record_LastSequence{LastSequence: d.lastSequence}},
		{Item: &storepb.Record_FleetVersion{FleetVersion: d.fleetVersion}},
	}
	add := func(record *storepb.Record) { records = append(records, record) }
	if d.authority != nil {
		add(&storepb.Record{Item: &storepb.Record_Authority{Authority: d.authority}})
	}
	if d.roster != nil {
		add(&storepb.Record{Item: &storepb.Record_Roster{Roster: d.roster}})
	}
	if d.sealKey != nil {
		add(&storepb.Record{Item: &storepb.Record_SealKey{SealKey: d.sealKey}})
	}
	if d.secretKey != nil {
		add(&storepb.Record{Item: &storepb.Record_SecretKey{SecretKey: d.secretKey}})
	}
	if d.fleetDefault != nil {
		add(&storepb.Record{Item: &storepb.Record_FleetDefault{FleetDefault: d.fleetDefault}})
	}
	for _, name := range sortedKeys(d.keys) {
		add(&storepb.Record{Item: &storepb.Record_Key{Key: d.keys[name]}})
	}
	for _, id := range sortedKeys(d.tokens) {
		add(&storepb.Record{Item: &storepb.Record_Token{Token: d.tokens[id]}})
	}
	for _, id := range sortedKeys(d.nodes) {
		add(&storepb.Record{Item: &storepb.Record_Node{Node: d.nodes[id]}})
	}
	for _, node := range d.removedNodes {
		add(&storepb.Record{Item: &storepb.Record_RemovedNode{RemovedNode: node}})
	}
	for _, id := range sortedKeys(d.handled) {
		add(&storepb.Record{Item: &storepb.Record_Removal{Removal: d.handled[id]}})
	}
	for _, id := range sortedKeys(d.revisions) {
		add(&storepb.Record{Item: &storepb.Record_Revision{Revision: d.revisions[id]}})
	}
	records = append(records, d.pruneStateRecords()...)
	d.saveAccess(add)
	d.saveWorkflows(add)
	d.triggers.save(add)
	d.saveRotations(add)
	d.events.save(add)
	for _, j := range d.jobList {
		add(&storepb.Record{Item: &storepb.Record_Job{Job: j.record}})
		for _, node := range slices.Concat(j.ended, sortedKeys(j.open)) {
			add(&storepb.Record{Item: &storepb.Record_Task{Task: j.tasks[node]}})
		}
	}
	return records
}

func sortedKeys[T any](items map[string]T) []string { return slices.Sorted(maps.Keys(items)) }

// Write encodes the records, each after its length.
func (records Snapshot) Write(w io.Writer) error {
	buffered := bufio.NewWriter(w)
	for _, record := range records {
		if _, err := protodelim.MarshalTo(buffered, record); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// Restore replaces the whole state, or leaves it alone if the snapshot cannot be read.
func (s *State) Restore(r io.Reader) error {
	restored, err := readSnapshot(bufio.NewReader(r))
	if err != nil {
		return fmt.Errorf("read a snapshot: %w", err)
	}
	s.mu.Lock()
	old, wake := s.data, s.wake
	s.data = restored
	s.announceWorkflows()
	s.mu.Unlock()
	wait.Signal(s.accessChanged)
	for _, j := range old.openJobs {
		close(j.changed)
	}
	for node := range old.nodes {
		wake(node)
	}
	return nil
}

func readSnapshot(r *bufio.Reader) (data, error) {
	d := newData()
	var head storepb.Record
	if err := ReadRecord(r, &head); err != nil {
		return d, err
	}
	if err := CheckVersion(head.GetVersion()); err != nil {
		return d, err
	}
	d.version = head.GetVersion()
	for {
		record := &storepb.Record{}
		if err := ReadRecord(r, record); errors.Is(err, io.EOF) {
			return d, nil
		} else if err != nil {
			return d, err
		}
		if err := d.add(record); err != nil {
			return d, err
		}
	}
}

func (d *data) add(record *storepb.Record) error {
	switch item := record.Item.(type) {
	case *storepb.Record_LastSequence:
		d.lastSequence = item.LastSequence
	case *storepb.Record_FleetVersion:
		d.fleetVersion = item.FleetVersion
	case *storepb.Record_Key:
		d.keys[item.Key.Name] = item.Key
	case *storepb.Record_SealKey:
		d.sealKey = item.SealKey
	case *storepb.Record_SecretKey:
		d.secretKey = item.SecretKey
	case *storepb.Record_Roster:
		d.roster = item.Roster
	case *storepb.Record_Authority:
		d.authority = item.Authority
	case *storepb.Record_FleetDefault:
		d.fleetDefault = item.FleetDefault
	case *storepb.Record_Token:
		d.tokens[item.Token.GetToken().GetId()] = item.Token
	case *storepb.Record_Node:
		d.putNode(item.Node)
	case *storepb.Record_RemovedNode:
		d.removedNodes = append(d.removedNodes, item.RemovedNode)
	case *storepb.Record_Removal:
		d.handled[item.Removal.Request] = item.Removal
	case *storepb.Record_Revision:
		d.revisions[item.Revision.Id] = item.Revision
	case *storepb.Record_PruneState:
		d.restorePruneState(item.PruneState)
	case *storepb.Record_RevisionUse:
		d.revisionUses[item.RevisionUse.Revision] = item.RevisionUse
	case *storepb.Record_User:
		d.users[item.User.GetUser().GetName()] = item.User
	case *storepb.Record_NodeSet:
		d.audit.addSet(item.NodeSet)
	case *storepb.Record_Audit:
		d.audit.push(item.Audit)
	case *storepb.Record_Events:
		return d.events.restore(item.Events)
	case *storepb.Record_Rotations:
		d.restoreRotations(item.Rotations)
	case *storepb.Record_Trigger:
		d.triggers.restore(item.Trigger)
	case *storepb.Record_Workflow:
		return d.restoreWorkflow(item.Workflow)
	case *storepb.Record_Job:
		d.addJob(item.Job)
	case *storepb.Record_Task:
		j := d.jobs[item.Task.Job]
		if j == nil {
			return errors.New("a task comes before its job")
		}
		d.putTask(j, item.Task)
	default:
		return errors.New("a record is of an unknown kind")
	}
	return nil
}
