package fsm

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/event"
	"kmaster/internal/api/pki"
	"kmaster/internal/base/sets"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

const (
	keptRotations = 4
	maxSkipped    = 1000
)

// rotations is the part of the state that says which keys are being replaced.
type rotations struct {
	rotationList []*pb.Rotation                  // oldest first; only the last can be open
	keyVersions  map[string]*storepb.KeyVersions // by a key's ID
	keysVersion  uint64                          // rises when a tree's keys enter a phase
}

func (r *rotations) saveRotations(add func(*storepb.Record)) {
	if len(r.rotationList) == 0 {
		return
	}
	record := &storepb.RotationState{Rotations: r.rotationList, KeysVersion: r.keysVersion}
	for _, id := range sortedKeys(r.keyVersions) {
		record.Versions = append(record.Versions, r.keyVersions[id])
	}
	add(&storepb.Record{Item: &storepb.Record_Rotations{Rotations: record}})
}

func (r *rotations) restoreRotations(record *storepb.RotationState) {
	r.rotationList, r.keysVersion = record.Rotations, record.KeysVersion
	for _, versions := range record.Versions {
		r.keyVersions[versions.Id] = versions
	}
}

func (r *rotations) latestRotation() *pb.Rotation {
	if len(r.rotationList) == 0 {
		return nil
	}
	return r.rotationList[len(r.rotationList)-1]
}

func (r *rotations) findRotation(id string) *pb.Rotation {
	for _, rotation := range r.rotationList {
		if rotation.Id == id {
			return rotation
		}
	}
	return nil
}

// rotationIsIn reports whether a rotation is open and in a phase for a key. A kind of key checks its own commands with
// it, since one from a former leader may arrive late.
func (r *rotations) rotationIsIn(id, key string, phase pb.RotationPhase) bool {
	rotation := r.latestRotation()
	step := OpenStep(rotation)
	return step != nil && rotation.Id == id && step.Phase == phase && slices.Contains(step.Keys, key)
}

// LatestRotation returns the newest rotation, open or not, or nil.
func (s *State) LatestRotation() *pb.Rotation {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.latestRotation()
}

// Rotation returns one of the latest rotations, or nil.
func (s *State) Rotation(id string) *pb.Rotation {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.findRotation(id)
}

// OpenStep returns the step that a rotation is at, or nil if it is nil or has finished.
func OpenStep(rotation *pb.Rotation) *pb.RotationStep {
	if int(rotation.GetPosition()) >= len(rotation.GetSteps()) {
		return nil
	}
	return rotation.Steps[rotation.Position]
}

// RotatesOwnKey reports whether a rotation has one of kmaster's own keys, and so needs an admin.
func RotatesOwnKey(rotation *pb.Rotation) bool {
	return slices.ContainsFunc(pki.RotatedKeys(rotation), func(id string) bool {
		kind, _ := pki.SplitKeyID(id)
		return kind == pki.OwnKind
	})
}

// editRotation replaces the latest rotation with a copy, which it returns.
func (c *change) editRotation() *pb.Rotation {
	rotation := proto.CloneOf(c.latestRotation())
	c.rotationList = append(slices.Clone(c.rotationList[:len(c.rotationList)-1]), rotation)
	return rotation
}

func (c *change) changeRotation(command *storepb.ChangeRotation) error {
	switch change := command.Change.(type) {
	case *storepb.ChangeRotation_Start:
		return c.startRotation(change.Start)
	case *storepb.ChangeRotation_Resume:
		c.resumeRotation(command.Id, change.Resume)
		return nil
	}
	if open := c.latestRotation(); OpenStep(open) == nil || open.Id != command.Id || open.Position != command.Position || open.Error != "" {
		return nil
	}
	rotation := c.editRotation()
	step := OpenStep(rotation)
	switch change := command.Change.(type) {
	case *storepb.ChangeRotation_Begun:
		if step.Started == nil {
			step.Started = c.now
			c.emitRotation(event.RotationPhase, pki.PhaseName(step.Phase), step.Keys)
		}
	case *storepb.ChangeRotation_Waits:
		rotation.Waits = change.Waits.Waits
	case *storepb.ChangeRotation_AdvanceKeys:
		return c.advanceKeys(rotation, change.AdvanceKeys.Keys)
	case *storepb.ChangeRotation_StartHook:
		return c.startHook(step, change.StartHook)
	case *storepb.ChangeRotation_HookSucceeded:
		noteHookSucceeded(step, change.HookSucceeded)
	case *storepb.ChangeRotation_Stop:
		c.stopRotation(rotation, change.Stop)
	case *storepb.ChangeRotation_End:
		c.endRotationStep(rotation, change.End.Skipped)
	}
	return nil
}

func (c *change) startRotation(rotation *pb.Rotation) error {
	switch open := c.latestRotation(); {
	case c.findRotation(rotation.Id) != nil:
		return nil
	case OpenStep(open) != nil:
		return Refuse("the rotation %s is still open: see `kmaster keys list`", open.Id)
	case len(rotation.Steps) == 0:
		return Refuse("the rotation has no keys")
	}
	rotation.User, rotation.Started, rotation.Resumed = c.user, c.now, c.now
	c.rotationList = slices.Concat(c.rotationList[max(0, len(c.rotationList)+1-keptRotations):], []*pb.Rotation{rotation})
	c.emitRotation(event.RotationStarted, "", pki.RotatedKeys(rotation))
	return nil
}

// resumeChanges reports whether a request to resume is news.
func (c *change) resumeChanges(id string, resume *storepb.ResumeRotation) bool {
	open := c.latestRotation()
	return OpenStep(open) != nil && open.Id == id && c.handled[resume.Request] == nil &&
		(open.Error != "" || open.SkipOffline != resume.SkipOffline || open.AwaitedUser != c.awaitedUser(resume))
}

func (c *change) awaitedUser(resume *storepb.ResumeRotation) string {
	if resume.AwaitCaller {
		return c.user
	}
	return ""
}

func (c *change) resumeRotation(id string, resume *storepb.ResumeRotation) {
	if !c.resumeChanges(id, resume) {
		return
	}
	c.markHandled(resume.Request)
	rotation := c.editRotation()
	if rotation.Error != "" {
		c.emitRotation(event.RotationResumed, "", pki.RotatedKeys(rotation))
	}
	rotation.Error, rotation.SkipOffline, rotation.Resumed = "", resume.SkipOffline, c.now
	rotation.AwaitedUser = c.awaitedUser(resume)
}

func (c *change) stopRotation(rotation *pb.Rotation, reason string) {
	rotation.Error, rotation.Waits = fmt.Sprintf("%.*s", maxDetail, reason), nil
	c.emitRotation(event.RotationStopped, pki.PhaseName(OpenStep(rotation).Phase), pki.RotatedKeys(rotation))
}

func (c *change) endRotationStep(rotation *pb.Rotation, skipped []string) {
	OpenStep(rotation).Finished = c.now
	skipped = sets.Union(rotation.Skipped, skipped)
	rotation.Skipped, rotation.Waits = skipped[:min(len(skipped), maxSkipped)], nil
	rotation.Position++
	if OpenStep(rotation) == nil {
		rotation.Finished = c.now
		c.emitRotation(event.RotationEnded, "", pki.RotatedKeys(rotation))
	}
}

func (c *change) emitRotation(eventType, phase string, keys []string) {
	c.emit(&pb.Event{Type: eventType, User: c.latestRotation().User, Status: phase, Detail: fmt.Sprintf("%.*s", maxDetail, strings.Join(keys, " "))})
}

// operatorMayRotate reports whether a command starts or resumes a rotation of a tree's keys alone.
func (d *data) operatorMayRotate(command *storepb.ChangeRotation) bool {
	if command.GetResume() != nil {
		return !RotatesOwnKey(d.findRotation(command.Id))
	}
	return command.GetStart() != nil && !RotatesOwnKey(command.GetStart())
}

func (c *change) describeRotation(command *storepb.ChangeRotation) *pb.AuditEntry {
	rotation, words := command.GetStart(), []string(nil)
	skips, repeat := rotation.GetSkipOffline(), c.findRotation(command.Id) != nil
	if resume := command.GetResume(); resume != nil {
		rotation, words = c.findRotation(command.Id), []string{"resumed:"}
		skips, repeat = resume.SkipOffline, !c.resumeChanges(command.Id, resume)
	}
	if skips {
		words = append(words, "--skip-offline")
	}
	return unless(repeat, &pb.AuditEntry{Action: "keys rotate", Subject: command.Id, Detail: strings.Join(append(words, pki.RotatedKeys(rotation)...), " ")})
}
