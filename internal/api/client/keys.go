package client

import (
	"context"
	"slices"
	"time"

	"kmaster/internal/api/pki"
	pb "kmaster/proto/kmaster/v1"
)

// Key is a CA, a shared key or one of kmaster's own keys.
type Key struct {
	ID          string     `json:"id"`
	Name        string     `json:"name"`
	Kind        string     `json:"kind"`
	Version     uint32     `json:"version,omitempty"`
	Fingerprint string     `json:"fingerprint"`
	Created     *time.Time `json:"created"`
	Expires     *time.Time `json:"expires"`
	HeldBy      string     `json:"held_by,omitempty"` // in words, where nodes are not its holders
	Nodes       []string   `json:"nodes"`
	Behind      []string   `json:"behind"`
	Notes       []Effect   `json:"notes"`
	Rotation    *Rotation  `json:"rotation"` // the open one, if it has this key
}

// RotationStatus says whether a rotation goes on.
type RotationStatus string

// The statuses of a rotation.
const (
	RotationRunning   RotationStatus = "running"
	RotationStopped   RotationStatus = "stopped"
	RotationSucceeded RotationStatus = "succeeded"
)

// Rotation replaces some keys, in steps.
type Rotation struct {
	ID       string         `json:"id"`
	User     string         `json:"user"`
	Keys     []string       `json:"keys"`
	Status   RotationStatus `json:"status"`
	Phase    string         `json:"phase,omitempty"` // of the open step
	Error    string         `json:"error,omitempty"`
	Started  time.Time      `json:"started"`
	Finished *time.Time     `json:"finished"`
	Steps    []RotationStep `json:"steps"`
	Waits    []RotationWait `json:"waits"`
	Skipped  []string       `json:"skipped"`

	Position int    `json:"-"` // the index of the open step
	Command  string `json:"-"` // follows or resumes it
}

// RotationStep is one phase, for keys that share it.
type RotationStep struct {
	Phase     string     `json:"phase"`
	Keys      []string   `json:"keys"`
	Started   *time.Time `json:"started"`
	Finished  *time.Time `json:"finished"`
	Jobs      []string   `json:"jobs"`
	Workflows []string   `json:"workflows"`
}

// RotationWait is something that a phase cannot end without.
type RotationWait struct {
	What    string   `json:"what"`
	Names   []string `json:"names"` // the first few
	Count   int      `json:"count"`
	Offline bool     `json:"offline"`
	Remedy  string   `json:"remedy,omitempty"`
}

// Effect is one thing that a rotation would do, or has left to do.
type Effect struct {
	Text    string   `json:"text"`
	Names   []string `json:"names"`
	Warning bool     `json:"warning"`
}

// PhasePreview is what a step would do.
type PhasePreview struct {
	Phase   string   `json:"phase"`
	Keys    []string `json:"keys"`
	Effects []Effect `json:"effects"`
}

// RotationPreview is what a request would do.
type RotationPreview struct {
	Phases  []PhasePreview `json:"phases"`
	Resumes *Rotation      `json:"resumes"`
}

// Has reports whether a key's ID is in a phase that has yet to end.
func (p RotationPreview) Has(id string) bool {
	return slices.ContainsFunc(p.Phases, func(phase PhasePreview) bool { return slices.Contains(phase.Keys, id) })
}

// KeySelection is which keys to rotate, and how.
type KeySelection struct {
	Names          []string
	All            bool
	SkipOffline    bool
	TreeHasSecrets bool // the caller's tree has encrypted values
	AwaitCaller    bool // the caller will take up a new CA of kmaster's own
}

func (s KeySelection) encode() *pb.KeySelection {
	return &pb.KeySelection{Names: s.Names, All: s.All, SkipOffline: s.SkipOffline, TreeHasSecrets: s.TreeHasSecrets, AwaitCaller: s.AwaitCaller}
}

// Keys lists the keys, kmaster's own CA and seal first.
func (c *Client) Keys(ctx context.Context) ([]Key, error) {
	response, err := call(ctx, c, pb.NewKeyServiceClient(c.conn).ListKeys, &pb.ListKeysRequest{})
	keys, latest := []Key{}, rotationOf(response.GetRotation())
	for _, k := range response.GetKeys() {
		key := Key{
			ID: pki.KeyID(k.Kind, k.Name), Name: k.Name, Kind: k.Kind, Version: k.Version, Fingerprint: k.Fingerprint,
			Created: optionalTime(k.Created), Expires: optionalTime(k.Expires),
			HeldBy: k.HeldBy, Nodes: listOf(k.Nodes), Behind: listOf(k.Behind), Notes: effectsOf(k.Notes),
		}
		if latest.Finished == nil && slices.Contains(latest.Keys, key.ID) {
			key.Rotation = &latest
		}
		keys = append(keys, key)
	}
	return keys, err
}

// PreviewRotation says what RotateKeys would do.
func (c *Client) PreviewRotation(ctx context.Context, selection KeySelection) (preview RotationPreview, err error) {
	response, err := call(ctx, c, pb.NewKeyServiceClient(c.conn).PreviewRotation, &pb.PreviewRotationRequest{Selection: selection.encode()})
	for _, phase := range response.GetPhases() {
		preview.Phases = append(preview.Phases, PhasePreview{pki.PhaseName(phase.Phase), phase.Keys, effectsOf(phase.Effects)})
	}
	if response.GetResumes() != nil {
		preview.Resumes = new(rotationOf(response.Resumes))
	}
	return preview, err
}

// RotateKeys starts a rotation, or resumes the open one. If resumes is the ID of one that has ended, it starts none.
func (c *Client) RotateKeys(ctx context.Context, selection KeySelection, resumes string) (Rotation, error) {
	request := &pb.RotateKeysRequest{Selection: selection.encode(), Request: pki.NewID(), Resumes: resumes}
	response, err := call(ctx, c, pb.NewKeyServiceClient(c.conn).RotateKeys, request)
	return rotationOf(response.GetRotation()), err
}

// Rotation returns one of the latest rotations.
func (c *Client) Rotation(ctx context.Context, id string) (Rotation, error) {
	response, err := call(ctx, c, pb.NewKeyServiceClient(c.conn).ShowRotation, &pb.ShowRotationRequest{Id: id})
	return rotationOf(response.GetRotation()), err
}

func rotationOf(given *pb.Rotation) Rotation {
	if given == nil {
		return Rotation{}
	}
	r := Rotation{
		ID: given.Id, User: given.User, Keys: pki.RotatedKeys(given), Status: RotationRunning, Error: given.Error,
		Started: given.Started.AsTime(), Finished: optionalTime(given.Finished), Waits: []RotationWait{}, Skipped: listOf(given.Skipped),
		Position: int(given.Position), Command: pki.RotateCommand(given),
	}
	for _, step := range given.Steps {
		shown := RotationStep{pki.PhaseName(step.Phase), step.Keys, optionalTime(step.Started), optionalTime(step.Finished), listOf(step.Jobs), []string{}}
		for _, hook := range step.Hooks {
			shown.Workflows = append(shown.Workflows, hook.Workflow)
		}
		r.Steps = append(r.Steps, shown)
	}
	for _, w := range given.Waits {
		r.Waits = append(r.Waits, RotationWait{w.What, listOf(w.Names), int(w.Count), w.Offline, w.Remedy})
	}
	if r.Position < len(r.Steps) {
		r.Phase = r.Steps[r.Position].Phase
	}
	if r.Finished != nil {
		r.Status = RotationSucceeded
	} else if r.Error != "" {
		r.Status = RotationStopped
	}
	return r
}

func effectsOf(given []*pb.RotationEffect) []Effect {
	effects := []Effect{}
	for _, e := range given {
		effects = append(effects, Effect{e.Text, listOf(e.Names), e.Warning})
	}
	return effects
}

// listOf is never nil, so that JSON has a list.
func listOf(names []string) []string { return append([]string{}, names...) }
