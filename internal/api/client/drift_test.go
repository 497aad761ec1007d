package client

import (
	"errors"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
)

func TestOnlyACleanCheckOfTheDesiredRevisionIsNoDrift(t *testing.T) {
	found := func(status report.StateStatus) *pb.Result {
		return wire.EncodeResult(report.Node{States: []report.State{{ID: "x", Status: status}}})
	}
	for name, c := range map[string]struct {
		sent *pb.DriftReport
		want DriftStatus
	}{
		"clean":            {&pb.DriftReport{Revision: "r"}, DriftNone},
		"no report":        {nil, DriftPending},
		"busy":             {&pb.DriftReport{Revision: "r", Busy: "a job runs"}, DriftPending},
		"off":              {&pb.DriftReport{Revision: "r", Mode: wire.DriftOff}, DriftUnchecked},
		"no desired state": {&pb.DriftReport{}, DriftUnchecked},
		"another revision": {&pb.DriftReport{Revision: "old"}, DriftUnchecked},
		"an error":         {&pb.DriftReport{Revision: "r", Findings: wire.Failure(report.NodeFailed, errors.New("broken"))}, DriftFailed},
		"a failed state":   {&pb.DriftReport{Revision: "r", Findings: found(report.Failed)}, DriftFailed},
		"a changed state":  {&pb.DriftReport{Revision: "r", Findings: found(report.Changed)}, DriftFound},
	} {
		if got := driftOf(&pb.ListDriftResponse{Online: true, Revision: "r", Report: c.sent}); got.Status != c.want {
			t.Errorf("%s: got %s, want %s", name, got.Status, c.want)
		}
		if got := driftOf(&pb.ListDriftResponse{Revision: "r", Report: c.sent}); got.Status != DriftUnreachable {
			t.Errorf("%s, and offline: got %s", name, got.Status)
		}
	}
}
