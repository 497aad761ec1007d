package files

import (
	"os"
	"testing"

	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/state"
)

func TestTheGroupCanFollowFromTheUser(t *testing.T) {
	machine, err := host.New("", nil)
	if err != nil {
		t.Fatal(err)
	}
	draft := machine.Draft()
	draft.Act(host.Action{Predict: func(facts host.Facts) {
		accounts.AssumeUser(facts, "app", &accounts.User{Name: "app", UID: os.Geteuid(), GID: 4242})
	}})
	if _, err := machine.Accept(t.Context(), draft, 0); err != nil {
		t.Fatal(err)
	}
	for group, want := range map[string]int{"": 4242, "7": 7} {
		owner, err := Ownership{User: "app", Group: group}.ResolveWithGroup(t.Context(), &state.Env{Host: machine.Draft()})
		if err != nil || owner.IDs().GID != want {
			t.Errorf("group %q: got %v, %v", group, owner.IDs(), err)
		}
	}
}
