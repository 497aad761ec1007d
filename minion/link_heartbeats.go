package minion

import (
	"time"

	"kmaster/minion/drift"
	pb "kmaster/proto/kmaster/v1"
)

// newsPause spaces out heartbeats that carry news. A short job ends before it sends any.
const newsPause = 200 * time.Millisecond

// driftPause spaces out a node's reports of drift.
const driftPause = 200 * time.Millisecond

// driftSender puts a monitor's reports on one stream: the present one at once, since the master may never have had
// it, and then each that is new.
type driftSender struct {
	monitor   *drift.Monitor
	news      <-chan struct{}  // nil during a pause
	pauseEnds <-chan time.Time // ends the pause
}

func (s *driftSender) send(stream pb.MinionService_AttachClient) {
	s.news, s.pauseEnds = nil, time.After(driftPause)
	_ = stream.Send(&pb.AttachRequest{Message: &pb.AttachRequest_Drift{Drift: s.monitor.Report()}}) // Recv fails too, and has the reason
}

func (s *driftSender) listen() { s.news = s.monitor.News() }

// sendHeartbeats is silent while the node is idle: gRPC's keepalive then tells a dead connection.
func (l *link) sendHeartbeats(stream pb.MinionService_AttachClient, interval time.Duration) {
	ticker := time.NewTicker(max(interval, 10*time.Millisecond))
	defer ticker.Stop()
	var answer, progress <-chan time.Time
	drift := driftSender{monitor: l.drift}
	for drift.send(stream); ; {
		select {
		case <-drift.news:
			drift.send(stream)
			continue
		case <-l.queue.ended: // whoever sees the result may ask for the drift next, so the pause must not hold that back
			drift.listen()
			progress = nil // the next job may want it sooner
			continue
		case <-drift.pauseEnds:
			drift.listen()
			continue
		case <-stream.Context().Done():
			return
		case <-l.queue.busy:
			if answer == nil {
				answer = time.After(newsPause)
			}
			continue
		case <-l.queue.advanced:
			if progress == nil {
				progress = time.After(max(newsPause, time.Duration(l.queue.pause.Load())))
			}
			continue
		case <-answer:
			answer = nil
		case <-progress:
			progress = nil
		case <-ticker.C:
		}
		if beat := l.queue.heartbeat(); beat != nil {
			if stream.Send(&pb.AttachRequest{Message: &pb.AttachRequest_Heartbeat{Heartbeat: beat}}) != nil {
				return // Recv fails too, and has the reason
			}
		}
	}
}
