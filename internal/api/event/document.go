package event

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
)

// Document is an event as `kmaster events -o json` prints it.
type Document struct {
	Cursor       string           `json:"cursor"`
	Time         time.Time        `json:"time"`
	Type         string           `json:"type"`
	Node         string           `json:"node,omitempty"`
	Job          string           `json:"job,omitempty"`
	Kind         string           `json:"kind,omitempty"`
	Workflow     string           `json:"workflow,omitempty"`
	Step         string           `json:"step,omitempty"`
	Trigger      string           `json:"trigger,omitempty"`
	User         string           `json:"user,omitempty"`
	Status       string           `json:"status,omitempty"`
	Nodes        map[string]int32 `json:"nodes,omitempty"`
	Detail       string           `json:"detail,omitempty"`
	Data         json.RawMessage  `json:"data,omitempty"`
	DataWithheld bool             `json:"data_withheld,omitempty"`
}

// DocumentOf converts an event.
func DocumentOf(e *pb.Event) Document {
	return Document{
		Cursor: strconv.FormatUint(e.Cursor, 10), Time: e.Time.AsTime(), Type: e.Type, Node: e.Node, Job: e.Job, Kind: e.Kind,
		Workflow: e.Workflow, Step: e.Step, Trigger: e.Trigger, User: e.User, Status: e.Status, Nodes: e.Nodes, Detail: e.Detail,
		Data: json.RawMessage(e.Data), DataWithheld: e.DataWithheld,
	}
}

// Value returns an event's document as a mapping, such as a pillar holds.
func Value(e *pb.Event) (value.Value, error) {
	encoded, err := json.Marshal(DocumentOf(e))
	if err != nil {
		return nil, err
	}
	return codec.ParseJSON("event", encoded)
}

// ParseCursor reads a document's cursor.
func ParseCursor(text string) (uint64, error) {
	cursor, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a cursor, which is the number that `kmaster events` prints with each event", text)
	}
	return cursor, nil
}
