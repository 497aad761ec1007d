package fsm

import (
	"fmt"
	"slices"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// Only the master's own job counts as proof that a node has a phase. A user's apply may have named some SLS, or may yet
// be undone; if it has done the work, the job that follows it changes nothing.

const rotationJob = storepb.AutomaticJob_AUTOMATIC_JOB_ROTATION

// KeyHolder is a node that has a tree's key or a certificate from it, or may.
type KeyHolder struct {
	Node string
	// Uses has an entry for the node's own revision and for each hotfix, where they use the key.
	Uses []*pb.HeldKey
	// Unsure lists the revisions on the node for which it has not said which keys they use.
	Unsure []string
	// Behind says that the node has yet to take up the key's latest phase.
	Behind bool
}

// appliedPart is a node's own revision, or a hotfix.
type appliedPart struct {
	automaticWork
	keys    *pb.HeldKeys // nil if they are not known
	reached uint64
}

// partsOf puts hotfixes first, as renewalOf does.
func partsOf(node *storepb.Node) (parts []appliedPart) {
	for _, hotfix := range node.GetHotfixes() {
		parts = append(parts, appliedPart{automaticWork{hotfix.Desired, hotfix.Sls}, hotfix.Upkeep.GetKeys(), max(hotfix.KeysVersion, node.KeysVersion)})
	}
	if desired := effectiveDesired(node); desired != nil {
		parts = append(parts, appliedPart{automaticWork{desired: desired}, node.Upkeep.GetKeys(), node.KeysVersion})
	}
	return parts
}

func (p appliedPart) useOf(id string) *pb.HeldKey {
	for _, key := range p.keys.GetKeys() {
		if key.Id == id {
			return key
		}
	}
	return nil
}

func (d *data) lacksPhase(p appliedPart) bool {
	if p.keys == nil {
		return p.reached < d.keysVersion
	}
	return slices.ContainsFunc(p.keys.Keys, func(key *pb.HeldKey) bool { return p.reached < d.keyVersions[key.Id].GetChanged() })
}

// rotationWorkOf returns what a node must apply next to have the keys as they are now.
func (d *data) rotationWorkOf(node *storepb.Node) (automaticWork, bool) {
	if node.GetKeysVersion() == d.keysVersion || d.rotationFailureOf(node) != nil || d.removalOf(node.GetId()) != nil {
		return automaticWork{}, false
	}
	for _, part := range partsOf(node) {
		if d.lacksPhase(part) {
			return part.automaticWork, true
		}
	}
	return automaticWork{}, false
}

// rotationFailureOf returns the failure that keeps a node from being tried again, until an apply or a resume.
func (d *data) rotationFailureOf(node *storepb.Node) *storepb.FailedJob {
	for _, failed := range node.GetFailedJobs() {
		if failed.User == RotationUser && !failed.Time.AsTime().Before(d.latestRotation().GetResumed().AsTime()) {
			return failed
		}
	}
	return nil
}

// IsTreeStep reports whether a step is of a tree's keys, which nodes get from jobs.
func IsTreeStep(step *pb.RotationStep) bool {
	return slices.ContainsFunc(step.GetKeys(), func(id string) bool {
		kind, _ := pki.SplitKeyID(id)
		return kind != pki.OwnKind
	})
}

// rotationJobWaits holds after a failure, and keeps nodes with different revisions from restarting together.
func (d *data) rotationJobWaits() bool {
	if open := d.latestRotation(); d.keysVersion == 0 || open.GetError() != "" && IsTreeStep(OpenStep(open)) {
		return true
	}
	return d.openRotationJob() != nil
}

func (d *data) openRotationJob() *job {
	for _, j := range d.openJobs { // there is at most one
		if j.record.Automatic == rotationJob {
			return j
		}
	}
	return nil
}

// keysVersionFor returns what a job of the master's own brings its nodes to. They get the keys as they are at the
// claim, which are these or newer.
func (d *data) keysVersionFor(automatic storepb.AutomaticJob) uint64 {
	if automatic != rotationJob {
		return 0
	}
	return d.keysVersion
}

// stepOfRotationJobs returns the open step if jobs work for it, and otherwise nil: they are then for nodes that were left out.
func (d *data) stepOfRotationJobs() *pb.RotationStep {
	if open := d.latestRotation(); IsTreeStep(OpenStep(open)) && open.Error == "" {
		return OpenStep(open)
	}
	return nil
}

func (c *change) noteRotationJob(j *job) {
	const kept = 20
	if j.record.Automatic == rotationJob && c.stepOfRotationJobs() != nil {
		step := OpenStep(c.editRotation())
		step.Jobs = append(step.Jobs[max(0, len(step.Jobs)+1-kept):], j.record.Id)
	}
}

// recordRotationTask notes how far a node has got. The hotfix is the one that the job repeats, or nil.
func (c *change) recordRotationTask(j *job, task *storepb.Task, node *storepb.Node, hotfix *storepb.Hotfix) {
	switch {
	case j.record.Automatic != rotationJob:
	case !succeeded(task):
		if c.stepOfRotationJobs() != nil {
			c.stopRotation(c.editRotation(), fmt.Sprintf("%s ended %s in the job %s: see `kmaster jobs show %[3]s`", node.Id, task.Status, j.record.Id))
		}
	case hotfix != nil:
		hotfix.KeysVersion = max(hotfix.KeysVersion, j.record.KeysVersion)
	case len(j.record.Spec.GetApply().Sls) == 0 && !slices.ContainsFunc(partsOf(node), func(p appliedPart) bool { return len(p.sls) > 0 && c.lacksPhase(p) }):
		node.KeysVersion = max(node.KeysVersion, j.record.KeysVersion)
	}
}

// stopRotationIfCancelled keeps the next job from taking up what a user has just cancelled.
func (c *change) stopRotationIfCancelled(j *job) {
	if step := c.stepOfRotationJobs(); j.record.Cancelled && slices.Contains(step.GetJobs(), j.record.Id) {
		c.stopRotation(c.editRotation(), "its job "+j.record.Id+" was cancelled")
	}
}

// KeyHolders lists the nodes that hold a tree's key, or may, sorted.
func (s *State) KeyHolders(id string) (holders []KeyHolder) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, name := range sortedKeys(s.nodes) {
		if holder := s.holderOf(s.nodes[name], id); len(holder.Uses)+len(holder.Unsure) > 0 {
			holders = append(holders, holder)
		}
	}
	return holders
}

func (d *data) holderOf(node *storepb.Node, id string) KeyHolder {
	holder := KeyHolder{Node: node.Id}
	for _, part := range partsOf(node) {
		switch use := part.useOf(id); {
		case part.keys == nil:
			holder.Unsure = append(holder.Unsure, part.desired.Revision)
		case use != nil:
			holder.Uses = append(holder.Uses, use)
		default:
			continue
		}
		holder.Behind = holder.Behind || part.reached < d.keyVersions[id].GetChanged()
	}
	return holder
}

// PhaseProgress is what stands between some keys and the end of their phase. Each list is sorted.
type PhaseProgress struct {
	Job      string   // the open job that takes the keys to nodes, or ""
	Due      []string // the nodes that lack the phase, and are in none of the other lists
	Applying []string // they run an apply that may have begun before the phase, and may give them a key
	Busy     []string // they lack it, and another job or a workflow has them
	Restored []string // they lack it, and their desired state is from a backup
	Failed   []string // they lack it, and a job that was to bring them earlier keys has failed
	Removing []string // they lack it, and are being removed
}

// ProgressOfPhase looks at every node.
func (s *State) ProgressOfPhase(ids []string) (p PhaseProgress) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if j := s.openRotationJob(); j != nil {
		p.Job = j.record.Id
	}
	for _, name := range sortedKeys(s.nodes) {
		node := s.nodes[name]
		behind := slices.ContainsFunc(ids, func(id string) bool { return s.holderOf(node, id).Behind })
		switch {
		case !behind && node.KeysVersion < s.keysVersion && s.isApplying(name):
			p.Applying = append(p.Applying, name)
		case !behind:
		case s.rotationFailureOf(node) != nil:
			p.Failed = append(p.Failed, name)
		case s.removalOf(name) != nil:
			p.Removing = append(p.Removing, name)
		case slices.ContainsFunc(partsOf(node), func(part appliedPart) bool { return s.lacksPhase(part) && s.predatesRestore(part.desired) }):
			p.Restored = append(p.Restored, name)
		case p.Job == "" && !s.isIdle(name):
			p.Busy = append(p.Busy, name)
		default:
			p.Due = append(p.Due, name)
		}
	}
	return p
}

func (d *data) isApplying(node string) bool {
	return slices.ContainsFunc(d.queues[node], func(j *job) bool {
		return j.kind == applyKind && !j.record.CertificatesOnly && Status(j.tasks[node]) == report.NodeRunning
	})
}
