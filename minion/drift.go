package minion

import (
	"time"

	"kmaster/internal/api/blob"
	"kmaster/minion/drift"
	pb "kmaster/proto/kmaster/v1"
)

// driftPause spaces out a node's reports of drift.
const driftPause = 200 * time.Millisecond

func (d Daemon) driftConfig(cache *blob.Store) drift.Config {
	return drift.Config{
		Mode: d.Drift, Interval: d.DriftInterval, DataDir: d.DataDir, Root: d.Root, Cache: cache, GrainsFile: d.GrainsFile,
		Log: d.Log, Self: d.self, Repaired: d.settleSelf, Idle: d.Idle,
	}
}

// driftSender puts a monitor's reports on one stream: the present one at once, since the master may never have had
// it, and then each that is new.
type driftSender struct {
	monitor *drift.Monitor
	news    <-chan struct{}  // nil during a pause
	rested  <-chan time.Time // ends the pause
}

func (s *driftSender) send(stream pb.MinionService_AttachClient) {
	s.news, s.rested = nil, time.After(driftPause)
	_ = stream.Send(&pb.AttachRequest{Message: &pb.AttachRequest_Drift{Drift: s.monitor.Report()}}) // Recv fails too, and has the reason
}

func (s *driftSender) listen() { s.news = s.monitor.News() }
