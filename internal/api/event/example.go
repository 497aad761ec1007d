package event

import (
	"errors"
	"slices"
	"strings"
	"time"

	"kmaster/internal/salt/top"
	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
)

var errNoNode = errors.New("events of this type have no node, so the target would select none of them")

// Scheduled is what the workflow of a cron trigger gets in place of an event.
func Scheduled(trigger string, at time.Time) *value.Dict {
	return value.NewDict("type", "cron", "time", at.UTC().Format(time.RFC3339), "trigger", trigger)
}

// Example returns an event such as a trigger would get, with each field that one of its types can have.
func Example(t top.Trigger) (*value.Dict, error) {
	if t.Event == "" {
		return Scheduled(t.Name, time.Unix(0, 0)), nil
	}
	if err := CheckGlob(t.Event); err != nil {
		return nil, err
	}
	const id = "000000000000"
	e := &pb.Event{Type: "example", Node: "example", Job: id, User: "example", Workflow: id, Step: "example", Trigger: "example", Detail: "example"}
	types := slices.DeleteFunc(slices.Clone(Builtin), func(eventType string) bool { return !Matches(t.Event, &pb.Event{Type: eventType}) })
	switch {
	case MayMatchSent(t.Event):
		e.Data = `{}`
		if !strings.ContainsAny(t.Event, "?[") {
			e.Type = strings.ReplaceAll(t.Event, "*", "example")
		}
	case slices.ContainsFunc(types, func(eventType string) bool { return strings.HasPrefix(eventType, "node/") }):
		e.Type = types[0]
	case t.Target != "":
		return nil, errNoNode
	default:
		e.Type, e.Node = types[0], ""
	}
	e.Kind, e.Status, e.Nodes = "apply", "failed", map[string]int32{"failed": 1}
	example, err := Value(e)
	if err != nil {
		return nil, err
	}
	return example.(*value.Dict), nil
}
