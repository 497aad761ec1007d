package tool

import (
	"os"
	"path/filepath"
	"testing"

	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
	"kmaster/test/must"
)

func dryRun() *host.Host { return must.Get(host.New("", nil)) }

func sh(script string) process.Command { return process.Command{Argv: []string{"sh", "-c", script}} }

func TestAQueryIsInEnglishAndWhole(t *testing.T) {
	t.Setenv("LC_ALL", "de_DE.UTF-8")
	env := &state.Env{Host: dryRun().Draft()}
	must.Equal(t, "the locale", must.Get(Query(t.Context(), env, sh("printf %s $LC_ALL"))).Stdout, "C")
	_, err := Query(t.Context(), env, sh("head -c 2000000 /dev/zero"))
	must.FailWith(t, err, "past the limit")
}

func TestAProgramThatIsNotInstalledIsMissing(t *testing.T) {
	_, err := Query(t.Context(), &state.Env{Host: dryRun().Draft()}, process.Command{Argv: []string{"no-such-program"}})
	must.FailWith(t, err, "the program no-such-program is not installed")
	must.Equal(t, "a package may supply it", host.IsMissing(err), true)
}

func TestAnActionStopsAtAFailureAndIsUnchangedOnlyIfThatCameFirst(t *testing.T) {
	mark := filepath.Join(t.TempDir(), "mark")
	for unchanged, commands := range map[bool][]process.Command{
		true:  {sh("false"), sh("touch " + mark)},
		false: {sh("true"), sh("false"), sh("touch " + mark)},
	} {
		outcome, err := Action(commands...).Run(t.Context(), &host.Live{})
		if err == nil || outcome.Unchanged != unchanged || outcome.Changes == nil || len(outcome.Changes) > 0 {
			t.Errorf("%v gives %+v and %v", commands, outcome, err)
		}
	}
	_, err := os.Stat(mark)
	must.Equal(t, "the later command did not run", host.IsMissing(err), true)
}

func TestAnAccountSaysWhetherOnlyAPredictionHasIt(t *testing.T) {
	machine := dryRun()
	draft := machine.Draft()
	want := map[string]bool{"root": false, "predicted-user": true}
	for name := range want {
		draft.Act(host.Action{Predict: func(facts host.Facts) { accounts.AssumeUser(facts, name, &accounts.User{Name: name}) }})
	}
	must.Get(machine.Accept(t.Context(), draft, 0))
	for name := range want {
		_, onlyPredicted, err := Account(t.Context(), &state.Env{Host: machine.Draft()}, name)
		must.Succeed(t, err)
		must.Equal(t, name, onlyPredicted, want[name])
	}
}
