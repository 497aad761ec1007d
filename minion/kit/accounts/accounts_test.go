package accounts

import (
	"slices"
	"testing"

	"kmaster/minion/host"
	"kmaster/test/must"
)

func put(t *testing.T, machine *host.Host, path, text string) {
	t.Helper()
	draft := machine.Draft()
	if _, err := draft.Stat("/etc"); err != nil {
		must.Succeed(t, draft.Propose(host.MakeDir{Path: "/etc", Mode: 0o755, Owner: host.NoOwner}))
	}
	must.Succeed(t, draft.Propose(host.WriteFile{Path: path, Content: host.Text(text), Mode: 0o644, Owner: host.NoOwner}))
	must.Get(machine.Accept(t.Context(), draft, 0))
}

func TestAUserIsFoundByNameOrNumberAndTheFirstWins(t *testing.T) {
	machine := host.Blank()
	put(t, machine, "/etc/passwd", "# note\nann:x:7:8:Ann:/home/ann:/bin/sh\ntwin:x:7:9::/:/bin/false\nshort:x:1:1\nodd:x:n:1::/:\n")
	for _, name := range []string{"ann", "7"} {
		must.Equal(t, name, must.Get(LookupUser(t.Context(), machine.View(), name)), User{"ann", 7, 8, "Ann", "/home/ann", "/bin/sh"})
	}
	for name, missing := range map[string]bool{"root": true, "short": true, "odd": false} {
		if _, err := LookupUser(t.Context(), machine.View(), name); err == nil || host.IsMissing(err) != missing {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestALookupSeesAPendingEditOfTheFile(t *testing.T) {
	machine := host.Blank()
	put(t, machine, "/etc/group", "staff:x:50:\n")
	must.Equal(t, "members", len(must.Get(LookupGroup(t.Context(), machine.View(), "staff")).Members), 0)
	put(t, machine, "/etc/group", "staff:x:50:ann,bob\n")
	if group := must.Get(LookupGroup(t.Context(), machine.View(), "50")); !slices.Equal(group.Members, []string{"ann", "bob"}) {
		t.Errorf("got %v", group)
	}
}

func TestAPredictionOverridesTheFiles(t *testing.T) {
	machine := must.Get(host.New("", nil)) // a dry run
	draft := machine.Draft()
	draft.Act(host.Action{Predict: func(facts host.Facts) {
		AssumeUser(facts, "root", nil)
		AssumeUser(facts, "predicted", &User{Name: "predicted", UID: Unassigned})
		AssumeGroup(facts, "root", nil)
	}})
	must.Equal(t, "predicted at first", IsPredicted(machine.View(), "predicted"), false)
	must.Get(machine.Accept(t.Context(), draft, 0))

	must.Equal(t, "predicted", IsPredicted(machine.View(), "predicted"), true)
	must.Equal(t, "its ID", must.Get(LookupUser(t.Context(), machine.View(), "predicted")).UID, Unassigned)
	_, userErr := LookupUser(t.Context(), machine.View(), "root")
	_, groupErr := LookupGroup(t.Context(), machine.View(), "root")
	must.Equal(t, "root is missing", host.IsMissing(userErr) && host.IsMissing(groupErr), true)
}
