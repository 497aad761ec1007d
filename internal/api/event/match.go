package event

import (
	"errors"
	"fmt"
	"strings"

	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
)

// CheckGlob refuses a glob that no event can match.
func CheckGlob(glob string) error {
	switch {
	case glob == "":
		return errors.New("an event's type cannot be empty")
	case len(glob) > MaxTag:
		return fmt.Errorf("%.40q is past the event tag limit of %d bytes", glob, MaxTag)
	case !MayMatchSent(glob) && !MayMatchBuiltin(glob):
		return fmt.Errorf("no type of event matches %q%s", glob, suggest.DidYouMean(glob, Builtin))
	}
	return nil
}

// Matches reports whether a glob matches an event's type. A node's start has Salt's tag too, salt/minion/ID/start.
func Matches(glob string, e *pb.Event) bool {
	if fnmatch.Match(glob, e.Type) {
		return true
	}
	return e.Type == NodeStarted && strings.HasPrefix(glob, "salt/") && fnmatch.Match(glob, saltMinion+e.Node+"/start")
}

// Identifiers returns what salt.wait_for_event compares with its id_list, given its event_id.
// "id" is always the event's node, whatever the data says. Any other key is looked up in the data.
func Identifiers(e *pb.Event, key string) []string {
	if key == "id" && e.Node != "" {
		return []string{e.Node}
	}
	found := Data(e).Get(key)
	items := []value.Value{found}
	if list, ok := found.(*value.List); ok {
		items = list.Items
	}
	var identifiers []string
	for _, item := range items {
		switch item.(type) {
		case string, int:
			identifiers = append(identifiers, fmt.Sprint(item))
		}
	}
	return identifiers
}

// Data returns an event's data, which is empty if it has none.
func Data(e *pb.Event) *value.Dict {
	parsed, _ := codec.ParseJSON("data", []byte(e.Data)) // CheckSent has passed it
	if data, ok := parsed.(*value.Dict); ok {
		return data
	}
	return value.NewDict()
}
