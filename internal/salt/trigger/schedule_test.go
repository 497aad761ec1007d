package trigger

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"kmaster/test/must"
)

func TestOccurrences(t *testing.T) {
	for _, c := range []struct{ cron, zone, after, want string }{
		{"0 3 * * *", "", "2026-03-28T03:00", "03-29T03:00 03-30T03:00"},
		{"@weekly", "", "2026-01-01T00:00", "01-04T00:00 01-11T00:00"},
		{"0 0 * * 6-7", "", "2026-01-01T00:00", "01-03T00:00 01-04T00:00 01-10T00:00"},
		{"0  0 * * 7", "", "2026-01-01T00:00", "01-04T00:00"},
		{"@every 90m", "", "2026-01-01T00:00", "01-01T01:30 01-01T03:00"},
		// Berlin leaves out 02:00 to 03:00 on 29 March, and has it twice on 25 October.
		{"30 2 * * *", "Europe/Berlin", "2026-03-28T00:00", "03-28T01:30 03-29T01:00 03-30T00:30"},
		{"0,30 2,3 * * *", "Europe/Berlin", "2026-03-29T00:00", "03-29T01:00 03-29T01:30 03-30T00:00"},
		{"30 2 * * *", "Europe/Berlin", "2026-10-24T12:00", "10-25T00:30 10-26T01:30"},
		{"30 2 * * *", "Europe/Berlin", "2026-10-25T01:10", "10-26T01:30"},
		{"30 * * * *", "Europe/Berlin", "2026-10-25T00:00", "10-25T00:30 10-25T01:30 10-25T02:30"},
		{"0 0 * * *", "America/Santiago", "2026-09-05T00:00", "09-05T04:00 09-06T04:00 09-07T03:00"},
	} {
		schedule := must.Get(ParseSchedule(c.cron, must.Get(LoadZone(c.zone))))
		at := must.Get(time.Parse("2006-01-02T15:04", c.after))
		var got []string
		for range strings.Fields(c.want) {
			at = schedule.Next(at)
			got = append(got, at.Format("01-02T15:04"))
		}
		must.Equal(t, c.cron+" "+c.zone, strings.Join(got, " "), c.want)
	}
}

func TestADailyTimeComesOnceADayInEveryZone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"Europe/Berlin", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"} {
		for range 8 {
			zone := must.Get(LoadZone(name))
			cron := time.Date(0, 1, 1, random.IntN(4), random.IntN(60), 0, 0, time.UTC).Format("4 15 * * *")
			schedule, at := must.Get(ParseSchedule(cron, zone)), time.Date(2025, 12, 31, 12, 0, 0, 0, zone)
			for day := 1; day <= 365; day++ {
				at = schedule.Next(at)
				must.Equal(t, cron+" in "+name, at.In(zone).YearDay(), day)
			}
		}
	}
}

func TestBadSchedulesAreRefused(t *testing.T) {
	for cron, want := range map[string]string{
		"0 3 * *": "expected 5 to 6 fields", "61 * * * *": "above maximum", "0 5-1 * * *": "beyond end of range", "*/0 * * * *": "positive",
		"0 0 30 2 *": "no such date", "@reboot": "unrecognized", "TZ=UTC": "timezone", "@every 10ms": "whole seconds", "@every -1h": "whole seconds",
		", * * * *": "no such date",
	} {
		_, err := ParseSchedule(cron, time.UTC)
		must.FailWith(t, err, want)
	}
	for _, zone := range []string{"Local", "Mars/Olympus", "../../etc/passwd"} {
		_, err := LoadZone(zone)
		must.FailWith(t, err, "there is no time zone")
	}
}
