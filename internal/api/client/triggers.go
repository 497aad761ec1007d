package client

import (
	"context"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/pki"
	pb "kmaster/proto/kmaster/v1"
)

// TriggerStatus says whether a trigger starts its workflow.
type TriggerStatus string

// The statuses of a trigger.
const (
	TriggerActive  TriggerStatus = "active"
	TriggerStopped TriggerStatus = "stopped"
	TriggerRemoved TriggerStatus = "removed" // from the fleet default, while it had work
)

// Trigger starts a workflow on a schedule or at an event.
type Trigger struct {
	Name     string        `json:"name"`
	Cron     string        `json:"cron,omitempty"`
	Timezone string        `json:"timezone,omitempty"`
	Event    string        `json:"event,omitempty"`
	Target   string        `json:"target,omitempty"`
	Run      string        `json:"run"`
	Status   TriggerStatus `json:"status"`
	Reason   string        `json:"reason,omitempty"` // why it has stopped
	Since    time.Time     `json:"since"`
	LastRun  *TriggerRun   `json:"last_run"`
	NextRun  *time.Time    `json:"next_run"`
	Waiting  int           `json:"waiting"`  // events
	Failures int           `json:"failures"` // runs in a row
	RunCount uint64        `json:"run_count"`
	Runs     []TriggerRun  `json:"runs"` // the latest, newest first
	Skipped  []TriggerSkip `json:"skipped"`
}

// Occurrence is a time of a schedule, or an event.
type Occurrence struct {
	Time   time.Time `json:"time"`
	Type   string    `json:"type,omitempty"`
	Cursor string    `json:"cursor,omitempty"`
	Node   string    `json:"node,omitempty"`
}

// TriggerRun is an occurrence that has started its workflow, or has failed to.
type TriggerRun struct {
	Occurrence
	Started  time.Time `json:"started"`
	Workflow string    `json:"workflow,omitempty"`
	Status   string    `json:"status"`
	Error    string    `json:"error,omitempty"`
}

// TriggerSkip counts the occurrences that started nothing for one reason.
type TriggerSkip struct {
	Reason string     `json:"reason"`
	Count  uint64     `json:"count"`
	First  Occurrence `json:"first"`
	Last   Occurrence `json:"last"`
	Detail string     `json:"detail,omitempty"`
}

// Triggers lists the triggers of the fleet default, by name.
func (c *Client) Triggers(ctx context.Context) ([]Trigger, error) {
	response, err := call(ctx, c, pb.NewTriggerServiceClient(c.conn).ListTriggers, &pb.ListTriggersRequest{})
	triggers := []Trigger{}
	for _, t := range response.GetTriggers() {
		triggers = append(triggers, triggerOf(t))
	}
	return triggers, err
}

// ResumeTrigger lets a trigger that has stopped start its workflow again.
func (c *Client) ResumeTrigger(ctx context.Context, name string) error {
	_, err := call(ctx, c, pb.NewTriggerServiceClient(c.conn).ResumeTrigger, &pb.ResumeTriggerRequest{Name: name, Request: pki.NewID()})
	return err
}

func triggerOf(given *pb.Trigger) Trigger {
	spec := given.GetSpec()
	t := Trigger{
		Name: spec.GetName(), Cron: spec.GetCron(), Timezone: spec.GetTimezone(), Event: spec.GetEvent(), Target: spec.GetTarget(), Run: spec.GetRun(),
		Status: TriggerActive, Reason: given.Stopped, Since: given.Since.AsTime(), NextRun: optionalTime(given.Next),
		Waiting: int(given.Waiting), Failures: int(given.Failures), RunCount: given.RunCount, Runs: []TriggerRun{}, Skipped: []TriggerSkip{},
	}
	if given.Removed != nil {
		t.Status = TriggerRemoved
	} else if given.Stopped != "" {
		t.Status = TriggerStopped
	}
	for _, run := range slices.Backward(given.Runs) {
		t.Runs = append(t.Runs, TriggerRun{occurrenceOf(run.Occurrence), run.Started.AsTime(), run.Workflow, run.Status, run.Error})
	}
	if len(t.Runs) > 0 {
		t.LastRun = &t.Runs[0]
	}
	for _, skip := range given.Skips {
		t.Skipped = append(t.Skipped, TriggerSkip{skip.Reason, skip.Count, occurrenceOf(skip.First), occurrenceOf(skip.Last), skip.Detail})
	}
	return t
}

func optionalTime(at *timestamppb.Timestamp) *time.Time {
	if at == nil {
		return nil
	}
	return new(at.AsTime())
}

func occurrenceOf(given *pb.Occurrence) Occurrence {
	o := Occurrence{Time: given.GetTime().AsTime(), Type: given.GetType(), Node: given.GetNode()}
	if given.GetCursor() != 0 {
		o.Cursor = strconv.FormatUint(given.Cursor, 10)
	}
	return o
}
