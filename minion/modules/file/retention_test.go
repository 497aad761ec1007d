package file_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"kmaster/test/statetest"
)

func TestRetentionSchedule(t *testing.T) {
	for rules, want := range map[string]string{
		"most_recent: 2":                       "20250106 20250201",
		"first_of_year: all":                   "20241201 20250101",
		"first_of_month: 2, most_recent: 1":    "20250101 20250201",
		"first_of_week: 2":                     "20241230 20250106 20250201",
		"first_of_day: 1, first_of_hour: '02'": "20250106 20250201",
	} {
		node := statetest.New(t, "x: {file.retention_schedule: [name: $DIR, strptime_format: '%Y%m%d', retain: {"+rules+"}]}")
		for name := range strings.FieldsSeq("20241201 20241230 20250101 20250106 20250201 20250231") {
			node.Seed(map[string]string{name: "0644 x"})
		}
		node.Converges()
		if got := strings.Join(slices.Sorted(maps.Keys(node.Files())), " "); got != want+" 20250231" {
			t.Errorf("%s: got %s, want %s and the name that is no date", rules, got, want)
		}
	}
}

func TestRetentionScheduleRefuses(t *testing.T) {
	for arguments, want := range map[string]string{
		"retain: {}":                                      "no rule",
		"retain: {first_of_era: 1}":                       "not a rule",
		"retain: {most_recent: -1}":                       "want a number",
		"retain: {most_recent: 1}, strptime_format: '%Q'": "%Q is not supported",
	} {
		statetest.New(t, "x: {file.retention_schedule: [name: $DIR, "+arguments+"]}").Refuses(want)
	}
}
