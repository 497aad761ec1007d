package undo

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
)

func TestAUnitKeepsItsFirstStateItsStrongestJobAndThePlaceOfItsFirstJob(t *testing.T) {
	unit := func(name, was, job string) host.Inverse {
		return host.Inverse{Kind: host.UnitActive, Name: name, Was: was, Job: job}
	}
	var got []host.Inverse
	for _, s := range firstSettings([]setting{
		{Inverse: unit("front", "first", "")}, {Inverse: unit("app", "first", "reload")}, {Inverse: unit("front", "later", "restart")},
		{Inverse: unit("app", "later", "restart")}, {Inverse: unit("app", "later", "reload")},
	}) {
		got = append(got, s.Inverse)
	}
	if want := []host.Inverse{unit("app", "first", "restart"), unit("front", "first", "restart")}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAKernelParameterGoesBackUnlessSomeoneElseHasSetIt(t *testing.T) {
	for now, want := range map[string]string{"job": "old", "foreign": "foreign"} {
		at := filepath.Join(t.TempDir(), "parameter")
		if err := os.WriteFile(at, []byte(now+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		u := &undoer{history: &history{leftSet: map[string]string{at: "job"}}}
		u.resetParameter(&setting{Inverse: host.Inverse{Name: at, Was: "old"}})
		if got, _ := readParameter(at); got != want || (u.outcome.Status == report.NodeFailed) != (want == "foreign") {
			t.Errorf("%s became %s: %+v", now, got, u.outcome)
		}
	}
}
