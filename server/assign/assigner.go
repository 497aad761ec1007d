// Package assign answers questions about stored revisions: which nodes a target selects, and what each node gets.
package assign

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/revision"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
	"kmaster/server/keys"
)

const (
	keptTrees  = 4
	setPurpose = "--set values"
)

// Blobs holds the files of revisions. Open may fetch one from another master.
type Blobs interface {
	Open(hash string) (io.ReadCloser, error)
	Size(hash string) (int64, bool)
}

// Assigner keeps the revisions in use parsed, and bounds how many nodes are evaluated at once.
type Assigner struct {
	state *fsm.State
	blobs Blobs
	seal  *keys.SealKey
	pgp   keys.PGPOpener

	evaluator evaluator

	lastTarget atomic.Pointer[jobTarget]

	mu     sync.Mutex
	recent []cacheEntry // most recently used first
}

type cacheEntry struct {
	id   string
	load func() (*parsedRevision, error)
}

type parsedRevision struct {
	tree     *tree.Tree
	cache    *render.Cache
	settings func() (top.Settings, error)
	states   string           // hash of the states' manifest
	public   map[string]int64 // sizes of the blobs that a minion may fetch, unless they are private keys
}

// New returns an Assigner for the revisions in state.
func New(state *fsm.State, blobs Blobs, key *keys.SealKey) *Assigner {
	return &Assigner{state: state, blobs: blobs, seal: key, evaluator: newEvaluator()}
}

// Describe checks that a snapshot is well formed and that all its blobs are here.
func (a *Assigner) Describe(snapshot *pb.Snapshot) (*pb.Revision, error) {
	t, files, err := revision.Unpack(snapshot, a.blobs.Open)
	if err != nil {
		return nil, err
	}
	described := &pb.Revision{Snapshot: snapshot, Files: int32(len(files))}
	for _, file := range files {
		if size, ok := a.blobs.Size(file.Hash); !ok || size != file.Size {
			return nil, fmt.Errorf("%s has not been uploaded whole", file.Origin)
		}
		described.Size += file.Size
	}
	if settings, err := a.evaluator.settingsOf(t)(); err == nil { // a client need not know what they mean
		revision.Mark(snapshot, settings)
		described.Triggers = triggerSpecs(settings.Triggers)
	}
	described.Id, err = revision.ID(snapshot)
	return described, err
}

func (a *Assigner) load(id string) (*parsedRevision, error) {
	a.mu.Lock()
	at := slices.IndexFunc(a.recent, func(e cacheEntry) bool { return e.id == id })
	var e cacheEntry
	if at >= 0 {
		e = a.recent[at]
		a.recent = slices.Delete(a.recent, at, at+1)
	} else {
		e = cacheEntry{id, sync.OnceValues(func() (*parsedRevision, error) { return a.read(id) })}
	}
	a.recent = slices.Insert(a.recent[:min(len(a.recent), keptTrees-1)], 0, e)
	a.mu.Unlock()

	l, err := e.load()
	if err != nil {
		a.forget(id)
	}
	return l, err
}

// forget drops a revision that failed to load, since another upload may mend it.
func (a *Assigner) forget(id string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.recent = slices.DeleteFunc(a.recent, func(e cacheEntry) bool { return e.id == id })
}

func (a *Assigner) read(id string) (*parsedRevision, error) {
	snapshot := a.state.Revision(id).GetSnapshot()
	if snapshot == nil {
		return nil, fmt.Errorf("there is no revision %.64q", id)
	}
	t, _, err := revision.Unpack(snapshot, a.blobs.Open)
	if err != nil {
		return nil, err
	}
	states, err := t.States.Under("")
	if err != nil {
		return nil, err
	}
	l := &parsedRevision{tree: t, cache: render.NewCache(), states: snapshot.States, public: make(map[string]int64, len(states)+1)}
	l.settings = a.evaluator.settingsOf(t)
	l.public[l.states], _ = a.blobs.Size(l.states)
	for _, file := range states {
		l.public[file.Hash] = file.Size
	}
	return l, nil
}

// SealSet encrypts pillar overrides, which may be secrets, for the replicated state.
func (a *Assigner) SealSet(set []string) ([]byte, error) {
	if len(set) == 0 {
		return nil, nil
	}
	data, err := proto.Marshal(&pb.Names{Names: set})
	return a.seal.Seal(setPurpose, data), err
}

func (a *Assigner) openSet(sealed []byte) ([]string, error) {
	if len(sealed) == 0 {
		return nil, nil
	}
	data, err := a.seal.Open(setPurpose, sealed)
	if err != nil {
		return nil, err
	}
	var set pb.Names
	err = proto.Unmarshal(data, &set)
	return set.Names, err
}
