package event_test

import (
	"strings"
	"testing"

	"kmaster/internal/api/event"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

func TestANodeSendsOnlyUnderItsOwnName(t *testing.T) {
	for _, tag := range []string{"myapp/node/ready", "nodes/x", "salt/custom/done", "salt/minion/web1/ready", "salt/state_result/j/web1/x y"} {
		must.Succeed(t, event.CheckSent("web1", tag, `{"id": "web2"}`))
	}
	for tag, want := range map[string]string{
		"":                           "needs a tag",
		"node/anything":              "only masters",
		"salt/minion/web1/start":     "only masters",
		"salt/minion/web2/ready":     "another node",
		"salt/beacon/web2/load":      "another node",
		"salt/job/j/ret/web2":        "another node",
		"salt/state_result/j/web2/x": "another node",
		"a\x1b[2J":                   "cannot be printed",
		"a\xff":                      "cannot be printed",
		strings.Repeat("a", 513):     "limit",
	} {
		must.FailWith(t, event.CheckSent("web1", tag, "{}"), want)
	}
	for _, builtin := range event.Builtin {
		must.FailWith(t, event.CheckTag("web1", builtin), "only masters")
	}
	for _, data := range []string{"", "[]", `{"a": NaN}`, "{} {}", `{"a": "` + strings.Repeat("a", event.MaxData) + `"}`} {
		must.FailWith(t, event.CheckSent("web1", "a", data), "data")
	}
}

func TestMatching(t *testing.T) {
	start, sent := &pb.Event{Type: event.NodeStarted, Node: "web1"}, &pb.Event{Type: "app/up", Node: "web1", Data: `{"id": "web2", "vms": ["a", 7]}`}
	must.Equal(t, "Salt's tag", event.Matches("salt/minion/*/start", start), true)
	must.Equal(t, "another node's", event.Matches("salt/minion/web2/start", start), false)
	must.Equal(t, "a node's own event", event.Matches("salt/minion/*/start", sent), false)
	must.EqualItems(t, "id", event.Identifiers(sent, "id"), []string{"web1"})
	must.EqualItems(t, "a key of the data", event.Identifiers(sent, "vms"), []string{"a", "7"})
	must.FailWith(t, event.CheckGlob("node/drift"), "node/drifted")
	must.Equal(t, "Salt's tag may match a built-in type", event.MayMatchBuiltin("salt/minion/web*/start"), true)
	must.Succeed(t, event.CheckGlob("node/*"), event.CheckGlob("anything"))
}
