package state_test

import (
	"testing"

	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

func TestAModeIsOctalHoweverItIsWritten(t *testing.T) {
	for given, want := range map[value.Value]string{644: "0644", "0644": "0644", "0o600": "0600", "'2755'": "2755", "1777": "1777"} {
		var mode state.Mode
		if err := mode.UnmarshalValue(given); err != nil || state.Octal(mode.Or(0)) != want {
			t.Errorf("%v: got %s, %v; want %s", given, state.Octal(mode.Bits), err, want)
		}
	}
	for _, given := range []value.Value{"rwx", 888, "17777", ""} {
		if new(state.Mode).UnmarshalValue(given) == nil {
			t.Errorf("%v is taken for a mode", given)
		}
	}
}
