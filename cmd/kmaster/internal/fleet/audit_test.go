package fleet

import (
	"testing"
	"time"

	"kmaster/test/must"
)

func TestATimeIsLocalUnlessItNamesAZone(t *testing.T) {
	for text, want := range map[string]time.Time{
		"":                      {},
		"2026-03-01":            time.Date(2026, 3, 1, 0, 0, 0, 0, time.Local),
		"2026-03-01 14:30":      time.Date(2026, 3, 1, 14, 30, 0, 0, time.Local),
		" 2026-03-01t14:30:00z": time.Date(2026, 3, 1, 14, 30, 0, 0, time.UTC),
	} {
		must.Equal(t, text, must.Get(parseTime("--since", text)).Equal(want), true)
	}
	must.Equal(t, "an age", time.Since(must.Get(parseTime("--since", "24H"))).Round(time.Hour), 24*time.Hour)
	for _, text := range []string{"-1h", "yesterday", "2026-02-30"} {
		_, err := parseTime("--since", text)
		must.FailWith(t, err, "is not a time such as")
	}
}
