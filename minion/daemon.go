package minion

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/value"
	"kmaster/minion/drift"
	"kmaster/minion/store"
	"kmaster/minion/store/jobs"
	"kmaster/minion/system/boot"
	"kmaster/minion/system/grains"
	pb "kmaster/proto/kmaster/v1"
)

// Daemon is one minion. It touches no state of the process, so many can run in one.
type Daemon struct {
	Masters    []string // HOST:PORT; an item may hold several, separated by commas
	Token      string   // needed until the node is enrolled
	ID         string   // empty means the enrolled ID or, before that, the host's name
	DataDir    string
	Root       string // stage the node in this folder
	GrainsFile string
	Python     string // the interpreter of a tree's Python; "" runs none
	Log        *slog.Logger
	Idle       func()       // called when a job is done and no other waits; may be nil
	Machine    boot.Machine // nil if jobs may not reboot it

	Drift         string        // off, report or repair; empty is off, which costs nothing
	DriftInterval time.Duration // between full checks; 0 is the default

	MineInterval time.Duration // between refreshes of the mine; 0 is the default

	process uint64 // a random number, by which masters tell a start from a reconnect
	started time.Time
}

// Run works until ctx ends, which is not an error, or until something happens that waiting cannot mend.
func (d Daemon) Run(ctx context.Context) error {
	d.process, d.started = rand.Uint64()|1, time.Now()
	if err := d.run(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}

func (d Daemon) run(ctx context.Context) (err error) {
	if d.Masters, err = wire.Addresses(d.Masters); err != nil {
		return err
	}
	if err := new(d.driftConfig(nil)).Check(); err != nil {
		return err
	}
	if d.MineInterval != 0 && d.MineInterval < time.Second {
		return errors.New("--mine-interval must be at least 1s")
	}
	if _, err := d.encodedGrains(); err != nil {
		return err
	}
	lock, err := store.Dir(d.DataDir).Open()
	if err != nil {
		return err
	}
	defer lock.Close()

	credentials, err := d.identify(ctx)
	if err != nil {
		return err
	}
	err = d.serve(ctx, credentials)
	if errors.Is(err, errRejected) && d.hasNewToken(credentials) {
		credentials, err = d.enrol(ctx, &identity{})
		if err == nil {
			err = d.serve(ctx, credentials)
		}
	}
	if errors.Is(err, errRejected) {
		return fmt.Errorf("%w; to enrol it again, pass a new --token", err)
	}
	return err
}

func (d Daemon) loadGrains() (*value.Dict, error) {
	return grains.Files{Overrides: d.GrainsFile, DataDir: d.DataDir, Root: d.Root}.Load(d.ID)
}

func (d Daemon) encodedGrains() ([]byte, error) {
	found, err := d.loadGrains()
	if err != nil {
		return nil, err
	}
	return wire.EncodeGrains(found)
}

// hello opens a stream to a master.
func (d Daemon) hello(grains []byte) *pb.Hello {
	return &pb.Hello{Grains: grains, Process: d.process, Uptime: durationpb.New(time.Since(d.started))}
}

// serve runs the link and the worker until one of them cannot go on.
func (d Daemon) serve(ctx context.Context, credentials *identity) error {
	d.ID = credentials.ID
	tlsConfig, err := credentials.tlsConfig()
	if err != nil {
		return fmt.Errorf("%s: %w", d.identityPath(), err)
	}
	conn, err := wire.Dial(d.Masters, tlsConfig, wire.MaxRedial)
	if err != nil {
		return err
	}
	defer conn.Close()
	known, err := d.loadMasters(credentials)
	if err != nil {
		return err
	}
	conn.SetLearned(known.Masters)
	w, err := d.newWorker(conn)
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { w.run(ctx) })
	running.Go(func() { d.renewIdentity(ctx, conn, credentials) })
	running.Go(func() { w.drift.Run(ctx) })
	err = (&link{Daemon: d, conn: conn, api: w.api, queue: w.queue, drift: w.drift, known: known, credentials: credentials}).run(ctx)
	stop()
	running.Wait()
	return err
}

func (d Daemon) newWorker(conn *wire.Conn) (*worker, error) {
	w, dir := &worker{Daemon: d, conn: conn, api: pb.NewMinionServiceClient(conn), mine: pb.NewMineServiceClient(conn), queue: newQueue()}, store.Dir(d.DataDir)
	blobs, err := dir.MakeFolder(store.Blobs)
	if err != nil {
		return nil, err
	}
	if w.cache, err = blob.Open(blobs, blob.Cache); err != nil {
		return nil, err
	}
	config := d.driftConfig(w.cache)
	config.Events, config.MineStore = repairEvents(conn), d.briefMineStore(conn)
	if w.drift, err = drift.Open(config); err != nil {
		return nil, err
	}
	w.records, err = jobs.Open(dir, d.Log) // last, since it migrates, and a folder that is refused must stay as it is
	return w, err
}

func (d Daemon) driftConfig(cache *blob.Store) drift.Config {
	return drift.Config{
		Mode: d.Drift, Interval: d.DriftInterval, DataDir: d.DataDir, Root: d.Root, Cache: cache, GrainsFile: d.GrainsFile, Python: d.Python,
		Log: d.Log, Self: d.ownUnit, Repaired: d.settleOwnUnit, Idle: d.Idle,
	}
}
