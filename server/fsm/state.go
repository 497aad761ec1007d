// Package fsm is the replicated state of a cluster: a deterministic state machine, which package cluster drives.
//
// A stored record is never changed, only replaced. Readers may keep what they get, and must not change it.
//
// The start of a file's name gives its subject:
//
//	state, snapshot, version   how a command is applied, and how the state is stored and upgraded
//	job_*                      a job of any kind: its life, who may start it when, pausing and cancelling
//	rollout_*                  batches, canaries, the failure budget and the limits of stages, for any kind
//	kind_*                     what differs between an apply, an exec and a ping
//	apply_*                    desired states, the fleet default, hotfixes, undo and rollback
//	automatic_*                the applies that the master submits by itself
//	workflow_*                 workflows: which step is due, and how it ends
//	trigger_*                  the triggers of the fleet default, and what became of each occurrence
//	rotation_*                 the rotation of keys: its phases, the versions of keys, and which nodes have them
//	event_*                    the feed of events
//	audit_*, prune_*           the audit log, and retention
//	node_*, user_*, tokens     who belongs to the cluster; roster lists its masters
package fsm

import (
	"cmp"
	"sync"

	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/base/wait"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// State is the state machine. It is safe for concurrent use.
type State struct {
	mu sync.RWMutex
	data
	wake func(node string)

	accessChanged    chan struct{}
	workflowsChanged chan struct{} // closed and replaced
}

// data is what a snapshot holds, and the indexes that follow from it.
type data struct {
	version      uint32 // of the cluster
	authority    *storepb.Authority
	roster       *storepb.Roster
	sealKey      *storepb.SealKeyState
	secretKey    *storepb.SecretKeyState
	fleetDefault *storepb.Desired
	lastSequence uint64
	fleetVersion uint64 // rises when a node joins, leaves or is changed
	keys         map[string]*storepb.SealedKey
	tokens       map[string]*storepb.Token
	nodes        map[string]*storepb.Node
	handled      map[string]*storepb.Removal // recent requests that must not take effect twice
	removedNodes []*storepb.RemovedNode      // oldest first
	revisions    map[string]*pb.Revision
	jobs         map[string]*job
	events       eventLog
	triggers     triggers
	rotations
	workflowIndex
	pruneState
	access

	mineEditions mineEditions

	jobList  []*job                     // oldest first
	rollouts []*job                     // the jobs with a RolloutState that have not finished, oldest first
	openJobs map[string]*job            // those with a task that has not ended
	queues   map[string][]*job          // by node: the jobs in which its task has not ended, oldest first
	numbered []bool                     // which node numbers are taken
	claims   map[string]map[string]bool // by name or address: the nodes that lay claim to it
}

func newData() data {
	return data{
		version: firstVersion, pruneState: newPruneState(), access: newAccess(), events: newEventLog(),
		rotations: rotations{keyVersions: map[string]*storepb.KeyVersions{}},

		tokens: map[string]*storepb.Token{}, nodes: map[string]*storepb.Node{}, handled: map[string]*storepb.Removal{},
		revisions: map[string]*pb.Revision{}, jobs: map[string]*job{}, openJobs: map[string]*job{}, queues: map[string][]*job{},
		keys: map[string]*storepb.SealedKey{}, claims: map[string]map[string]bool{},
	}
}

// New returns the state of a cluster to which nothing has happened.
func New() *State {
	return &State{data: newData(), wake: func(string) {}, accessChanged: make(chan struct{}, 1), workflowsChanged: make(chan struct{})}
}

// OnWake names the function to call when what a node may do has changed. It must not block.
func (s *State) OnWake(wake func(node string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wake = wake
}

// change is one command being applied.
type change struct {
	*data
	now         *timestamppb.Timestamp
	user        string
	woken       []string
	touched     map[*job]bool
	freedStages []string        // the stages in which a running task has ended
	undelivered []*pb.Event     // those that the listeners have yet to get
	forgotten   []*storepb.Node // as they were, for a trigger's target

	workflowsTouched bool
}

func (c *change) markHandled(request string) {
	c.handled[request] = &storepb.Removal{Request: request, Time: c.now}
}

// Apply carries out a committed command, or returns a Refusal and changes nothing.
func (s *State) Apply(command *storepb.Command) error {
	s.mu.Lock()
	c := &change{data: &s.data, now: command.Time, user: command.User, touched: map[*job]bool{}}
	err := c.applyAs(command)
	if takesRights(command) {
		wait.Signal(s.accessChanged)
	}
	for j := range c.touched {
		j.announce()
	}
	if c.workflowsTouched {
		s.announceWorkflows()
	}
	wake := s.wake
	s.mu.Unlock()
	for _, node := range c.woken {
		wake(node)
	}
	return err
}

// applyAs carries out a command if its user may still ask for it, and notes it in the audit log. The master that
// took the call has checked too, but the user may have lost rights between then and now.
func (c *change) applyAs(command *storepb.Command) error {
	if err := cmp.Or(c.authorize(command), c.checkSealed(command)); err != nil {
		return err
	}
	record := c.describe(command)
	if err := c.apply(command); err != nil {
		return err
	}
	if record != nil {
		c.audit.note(record, c.now, c.version)
	}
	for more := true; more; more = c.deliverEvents() {
		c.advanceRollouts()
		c.advanceWorkflows()
		c.advanceTriggers()
	}
	return nil
}

func (c *change) apply(command *storepb.Command) error {
	switch change := command.Change.(type) {
	case *storepb.Command_SetAuthority:
		if c.authority == nil {
			c.authority = change.SetAuthority
		}
	case *storepb.Command_CreateKey:
		c.createKey(change.CreateKey)
	case *storepb.Command_ChangeRotation:
		return c.changeRotation(change.ChangeRotation)
	case *storepb.Command_ChangeAuthority:
		return c.changeAuthority(change.ChangeAuthority)
	case *storepb.Command_ConfirmAuthority:
		c.confirmAuthority(change.ConfirmAuthority)
	case *storepb.Command_RecordReissue:
		c.recordReissue(change.RecordReissue)
	case *storepb.Command_RaiseVersion:
		return c.raiseVersion(change.RaiseVersion)
	case *storepb.Command_ChangeSealKey:
		return c.changeSealKey(change.ChangeSealKey)
	case *storepb.Command_ChangeSecretKey:
		return c.changeSecretKey(change.ChangeSecretKey)
	case *storepb.Command_ChangePgpKey:
		return c.changePGPKey(change.ChangePgpKey)
	case *storepb.Command_Prune:
		c.prune(change.Prune)
	case *storepb.Command_CancelJob:
		return c.cancelJob(change.CancelJob)
	case *storepb.Command_SteerJob:
		return c.steerJob(change.SteerJob)
	case *storepb.Command_TimeUp:
		c.timeUp(change.TimeUp)
	case *storepb.Command_Restore:
		c.restoredSequence = c.lastSequence
		c.emitRestored()
		c.stopTriggersAtRestore()
		c.stopRotationAtRestore()
		c.cancelRestoredWorkflows()
	case *storepb.Command_ChangeTrigger:
		return c.changeTrigger(change.ChangeTrigger)
	case *storepb.Command_AddEvents:
		c.addEvents(change.AddEvents)
	case *storepb.Command_AddUser:
		return c.addUser(change.AddUser)
	case *storepb.Command_SetUser:
		return c.setUser(change.SetUser)
	case *storepb.Command_ExtendUser:
		return c.extendUser(change.ExtendUser)
	case *storepb.Command_RemoveUser:
		return c.removeUser(change.RemoveUser)
	case *storepb.Command_AuditEvent: // only the audit log changes
	case *storepb.Command_HoldNames:
		return c.holdNames(change.HoldNames)
	case *storepb.Command_JoinMaster:
		return c.joinMaster(change.JoinMaster)
	case *storepb.Command_ChangeMaster:
		return c.changeMaster(change.ChangeMaster)
	case *storepb.Command_SubmitAutomaticJob:
		return c.submitAutomaticJob(change.SubmitAutomaticJob)
	case *storepb.Command_CreateToken:
		return c.createToken(change.CreateToken)
	case *storepb.Command_RevokeToken:
		return c.revokeToken(change.RevokeToken.Id)
	case *storepb.Command_Enrol:
		return c.enrol(change.Enrol)
	case *storepb.Command_SetGrains:
		return c.updateNode(change.SetGrains.Node, func(node *storepb.Node) { node.Grains = change.SetGrains.Grains })
	case *storepb.Command_ChangeMine:
		return c.changeMine(change.ChangeMine)
	case *storepb.Command_SetNode:
		return c.setNode(change.SetNode)
	case *storepb.Command_RemoveNode:
		return c.removeNode(change.RemoveNode)
	case *storepb.Command_CreateRevision:
		c.createRevision(change.CreateRevision)
	case *storepb.Command_SubmitJob:
		if change.SubmitJob.GetJob().GetStep() != nil {
			return c.submitStepJob(change.SubmitJob)
		}
		return c.submitJob(change.SubmitJob)
	case *storepb.Command_SubmitWorkflow:
		return c.startWorkflow(change.SubmitWorkflow, command.User, command.UserKey)
	case *storepb.Command_EndStep:
		return c.endStepWithoutJob(change.EndStep)
	case *storepb.Command_WorkflowTimeUp:
		c.workflowTimeUp(change.WorkflowTimeUp)
	case *storepb.Command_StartTasks:
		for _, ref := range change.StartTasks.Tasks {
			c.startTask(ref)
		}
	case *storepb.Command_RebootTask:
		return c.rebootTask(change.RebootTask)
	case *storepb.Command_EndTasks:
		for _, task := range change.EndTasks.Tasks {
			c.endTask(task)
		}
	default:
		return Refuse("the command is empty")
	}
	return nil
}

// Authority returns the CA, or nil before the first master has made it.
func (s *State) Authority() *storepb.Authority {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.authority
}
