// Package trigger reads the schedules of a tree's triggers, and checks that their workflows compile.
package trigger

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // a master's host may have no zones

	"github.com/robfig/cron/v3"
)

const everyHour = 1<<24 - 1 // the bits of the hour field

var cronParser = cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)

// Schedule gives the occurrences of a cron trigger.
type Schedule struct {
	times cron.Schedule
	// wall, if set, is the zone whose clock the times are read from, each once however that clock is changed.
	wall *time.Location
}

// LoadZone returns the time zone of a name. The empty name is UTC.
func LoadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local || name == "localtime" { // those could differ between masters
		return nil, fmt.Errorf("there is no time zone %.80q; give a name such as Europe/Berlin, or none for UTC", name)
	}
	return zone, nil
}

// ParseSchedule reads five fields, six of which the first is the second, or a word such as @daily.
func ParseSchedule(text string, zone *time.Location) (Schedule, error) {
	if strings.Contains(text, "=") {
		return Schedule{}, errors.New("give the time zone with the key timezone")
	}
	fields := strings.Fields(text)
	if len(fields) >= 5 {
		fields[len(fields)-1] = withSundayAsZero(fields[len(fields)-1])
	}
	text = strings.Join(fields, " ")
	times, err := cronParser.Parse(text)
	if err != nil {
		return Schedule{}, fmt.Errorf("%w; the fields are minute, hour, day of the month, month and day of the week", err)
	}
	if given, found := strings.CutPrefix(text, "@every "); found {
		if interval, _ := time.ParseDuration(given); interval < time.Second || interval%time.Second != 0 {
			return Schedule{}, errors.New("@every takes whole seconds, from 1s")
		}
	}
	s := Schedule{times: times}
	if spec, ok := times.(*cron.SpecSchedule); ok {
		spec.Location = zone
		if spec.Hour&everyHour != everyHour {
			spec.Location, s.wall = time.UTC, zone
		}
	}
	if s.Next(time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return Schedule{}, errors.New("there is no such date")
	}
	return s, nil
}

// withSundayAsZero rewrites the 7 that a crontab allows for Sunday.
func withSundayAsZero(field string) string {
	items := strings.Split(field, ",")
	for i, item := range items {
		if first, isRange := strings.CutSuffix(item, "-7"); item == "7" || item == "7-7" {
			items[i] = "0"
		} else if isRange {
			items[i] = first + "-6,0"
		}
	}
	return strings.Join(items, ",")
}

// Next returns the first occurrence after a time, or the zero time. A time of day that daylight saving leaves out
// falls at the moment of the change, and one that it repeats counts the first time.
func (s Schedule) Next(after time.Time) time.Time {
	if s.wall == nil {
		return s.times.Next(after).UTC()
	}
	for clock := s.times.Next(s.clockAt(after)); !clock.IsZero(); clock = s.times.Next(clock) {
		if at := s.firstShowing(clock); at.After(after) {
			return at
		}
	}
	return time.Time{}
}

func (s Schedule) offsetAt(at time.Time) time.Duration {
	_, seconds := at.In(s.wall).Zone()
	return time.Duration(seconds) * time.Second
}

// clockAt returns what the zone's clock shows, as a time in UTC.
func (s Schedule) clockAt(at time.Time) time.Time { return at.UTC().Add(s.offsetAt(at)) }

// firstShowing returns the first moment at which the zone's clock has reached a reading.
func (s Schedule) firstShowing(clock time.Time) time.Time {
	const day = 24 * time.Hour
	byOld, byNew := clock.Add(-s.offsetAt(clock.Add(-day))), clock.Add(-s.offsetAt(clock.Add(day)))
	for _, at := range []time.Time{byOld, byNew} {
		if s.clockAt(at).Equal(clock) {
			return at
		}
	}
	change, _ := byOld.In(s.wall).ZoneBounds()
	return change.UTC()
}
