// Package minion is the daemon on each node: it enrols, holds a stream to a master and runs the jobs that it is given.
package minion

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/datadir"
	"kmaster/minion/drift"
	"kmaster/minion/store/outbox"
	"kmaster/minion/system/grains"
	pb "kmaster/proto/kmaster/v1"
)

const dataVersion = 1

// Daemon is one minion. It touches no state of the process, so many can run in one.
type Daemon struct {
	Masters    []string // HOST:PORT; an item may hold several, separated by commas
	Token      string   // needed until the node is enrolled
	ID         string   // empty means the enrolled ID or, before that, the host's name
	DataDir    string
	Root       string // stage the node in this folder
	GrainsFile string
	Log        *slog.Logger
	Idle       func() // called when a job is done and no other waits; may be nil

	Drift         string        // off, report or repair; empty is off, which costs nothing
	DriftInterval time.Duration // between full checks; 0 is the default
	drift         *drift.Monitor
}

// Run works until ctx ends, which is not an error, or until something happens that waiting cannot mend.
func (d Daemon) Run(ctx context.Context) error {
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
	if _, err := d.encodedGrains(); err != nil {
		return err
	}
	lock, err := datadir.Open(d.DataDir, "kminion", dataVersion)
	if err != nil {
		return err
	}
	defer lock.Close()

	who, err := d.identify(ctx)
	if err != nil {
		return err
	}
	err = d.serve(ctx, who)
	if errors.Is(err, errRejected) && d.hasNewToken(who) {
		if who, err = d.enrol(ctx, &identity{}); err == nil {
			err = d.serve(ctx, who)
		}
	}
	if errors.Is(err, errRejected) {
		return fmt.Errorf("%w; to enrol it again, pass a new --token", err)
	}
	return err
}

func (d Daemon) encodedGrains() ([]byte, error) {
	found, err := grains.Load(d.ID, d.GrainsFile)
	if err != nil {
		return nil, err
	}
	return wire.EncodeGrains(found)
}

// serve runs the link and the worker until one of them cannot go on.
func (d Daemon) serve(ctx context.Context, who *identity) error {
	d.ID = who.ID
	tlsConfig, err := who.tlsConfig()
	if err != nil {
		return fmt.Errorf("%s: %w", d.identityPath(), err)
	}
	conn, err := wire.Dial(d.Masters, tlsConfig, wire.MaxRedial)
	if err != nil {
		return err
	}
	defer conn.Close()
	known, err := d.loadMasters(who)
	if err != nil {
		return err
	}
	conn.SetLearned(known.Masters)
	w, err := d.newWorker(conn)
	if err != nil {
		return err
	}
	kept, err := w.outbox.Load()
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { w.run(ctx, kept) })
	running.Go(func() { d.keepCertified(ctx, conn, who) })
	running.Go(func() { w.drift.Run(ctx) })
	err = (&link{Daemon: w.Daemon, conn: conn, api: w.api, agenda: w.agenda, known: known}).run(ctx)
	stop()
	running.Wait()
	return err
}

func (d Daemon) newWorker(conn *wire.Conn) (*worker, error) {
	w := &worker{Daemon: d, conn: conn, api: pb.NewMinionServiceClient(conn), agenda: newAgenda()}
	results, err := datadir.Sub(d.DataDir, "outbox")
	if err != nil {
		return nil, err
	}
	w.outbox = outbox.Outbox{Dir: results}
	if w.last, err = d.loadUndoable(); err != nil {
		return nil, err
	}
	cache, err := datadir.Sub(d.DataDir, "blobs")
	if err != nil {
		return nil, err
	}
	if w.cache, err = blob.Open(cache, blob.Cache); err != nil {
		return nil, err
	}
	w.drift, err = drift.Open(d.driftConfig(w.cache))
	return w, err
}
