package client

import (
	"context"
	"fmt"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
)

// DriftStatus sums up a node's drift.
type DriftStatus string

// The statuses. Only DriftNone says that the node is as it should be.
const (
	DriftNone        DriftStatus = "ok"
	DriftFound       DriftStatus = "drifted"
	DriftFailed      DriftStatus = "failed"    // the check did
	DriftUnchecked   DriftStatus = "unchecked" // drift is off, or there is no desired state
	DriftPending     DriftStatus = "pending"   // the answer will come by itself
	DriftUnreachable DriftStatus = "unreachable"
)

// Drift is how one node differs from its desired state.
type Drift struct {
	Status   DriftStatus `json:"status"`
	Reason   string      `json:"reason"` // for any status but ok and drifted
	Mode     string      `json:"mode"`
	Revision string      `json:"revision"`
	Behind   bool        `json:"behind"`           // that is not the fleet default
	Checked  time.Time   `json:"checked,omitzero"` // when all states last were

	States   []report.State  `json:"states"`  // changed, failed or unknown
	Omitted  int             `json:"omitted"` // further such states
	Held     string          `json:"held"`    // why nothing is repaired
	Notices  []string        `json:"notices"`
	Repairs  []Repair        `json:"repairs"`
	Backoffs []RepairBackoff `json:"fights"`
}

// Repair is one recent repair.
type Repair struct {
	Time     time.Time `json:"time"`
	Changed  []string  `json:"changed"`
	Failures []string  `json:"failures"`
}

// RepairBackoff is a state that does not stay repaired.
type RepairBackoff struct {
	State   string    `json:"state"`
	Repairs int       `json:"repairs"`
	Next    time.Time `json:"next"` // no repair comes before this
}

// FleetDrift is the drift of some nodes, by ID.
type FleetDrift struct {
	FleetDefault string           `json:"fleet_default"`
	Nodes        map[string]Drift `json:"nodes"`
}

// Drift returns what the nodes that match target, or all if it is empty, have last reported. It makes them run nothing.
func (c *Client) Drift(ctx context.Context, target string) (fleet FleetDrift, err error) {
	list := pb.NewDriftServiceClient(c.conn).ListDrift
	err = c.retry(ctx, func(func()) error {
		fleet = FleetDrift{Nodes: map[string]Drift{}}
		return receive(ctx, list, &pb.ListDriftRequest{Target: target}, func(response *pb.ListDriftResponse) error {
			fleet.FleetDefault, fleet.Nodes[response.Node] = response.FleetDefault, driftOf(response)
			return nil
		})
	})
	return fleet, err
}

func driftOf(response *pb.ListDriftResponse) Drift {
	sent := response.Report
	findings := wire.DecodeResult(sent.GetFindings())
	drift := Drift{
		Mode: sent.GetMode(), Revision: response.Revision, States: findings.States, Held: sent.GetHeld(), Notices: list(sent.GetNotices()),
		Behind:  response.Revision != "" && response.FleetDefault != "" && response.Revision != response.FleetDefault,
		Omitted: max(0, int(sent.GetFindings().GetCounts().GetTotal())-len(findings.States)), Repairs: []Repair{}, Backoffs: []RepairBackoff{},
	}
	if sent.GetChecked() != nil {
		drift.Checked = sent.Checked.AsTime()
	}
	for _, repair := range sent.GetRepairs() {
		drift.Repairs = append(drift.Repairs, Repair{repair.Time.AsTime(), list(repair.Changed), list(repair.Failures)})
	}
	for _, backoff := range sent.GetFights() {
		drift.Backoffs = append(drift.Backoffs, RepairBackoff{backoff.State, int(backoff.Repairs), backoff.Next.AsTime()})
	}
	drift.Status, drift.Reason = driftStatus(response, findings)
	return drift
}

func driftStatus(response *pb.ListDriftResponse, findings report.Node) (DriftStatus, string) {
	sent := response.Report
	switch counts := sent.GetFindings().GetCounts(); {
	case !response.Online:
		return DriftUnreachable, "it is offline"
	case sent == nil:
		return DriftPending, "it has not yet reported to a master that answers"
	case sent.Mode == wire.DriftOff:
		return DriftUnchecked, "it runs with --drift off"
	case sent.Busy != "":
		return DriftPending, sent.Busy
	case len(findings.Errors) > 0:
		return DriftFailed, findings.Errors.Err().Error()
	case sent.Revision == "":
		return DriftUnchecked, "it has no desired state; a successful apply of the whole top file gives it one"
	case sent.Revision != response.Revision:
		return DriftUnchecked, fmt.Sprintf("it checks against revision %.12s, which the masters do not have as its desired state", sent.Revision)
	case counts.GetFailed() > 0:
		return DriftFailed, "some states could not be checked"
	case counts.GetChanged() > 0:
		return DriftFound, ""
	}
	return DriftNone, ""
}
