package boot

import (
	"testing"
	"time"
)

func TestParseSchedule(t *testing.T) {
	for text, want := range map[string]time.Time{
		"USEC=1700000000000000\nWARN_WALL=1\nMODE=reboot\n": time.Unix(1700000000, 0),
		"USEC=1700000000000000\nMODE=poweroff\n":            time.Unix(1700000000, 0),
		"USEC=1700000000000000\nMODE=dry-reboot\n":          {},
		"USEC=soon\n": {},
		"":            {},
	} {
		if got := parseSchedule(text); !got.Equal(want) {
			t.Errorf("%q gave %v", text, got)
		}
	}
}

func TestStartTime(t *testing.T) {
	const stat = "1 (a) b) S 0 1 1 0 -1 4194560 9 8 7 6 5 4 3 2 20 0 1 0 1234 22 33"
	if got := startTime(stat) + startTime(""); got != "1234" {
		t.Errorf("got %q", got)
	}
}
