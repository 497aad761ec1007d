package cron

import (
	"hash/crc32"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/salt/arguments"
)

var specials = []string{"@reboot", "@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"}

// field is one of the five columns of a schedule.
type field struct {
	name      string
	low, high int
	maxRandom int // every month has a 28th, and Sunday is both 0 and 7
	names     string
}

var fields = []field{
	{"minute", 0, 59, 59, ""},
	{"hour", 0, 23, 23, ""},
	{"daymonth", 1, 31, 28, ""},
	{"month", 1, 12, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
	{"dayweek", 0, 7, 6, "sun mon tue wed thu fri sat"},
}

// timing is a field's text or, if that is empty, the range to pick from.
type timing struct {
	text      string
	low, high int
	anyValue  bool // random: whatever the crontab has will do, but for *
}

var (
	rangeForm = regexp.MustCompile(`^(\d{1,2}):(\d{1,2})$`)
	itemForm  = regexp.MustCompile(`^(?:\*|(\w+)(?:-(\w+))?|(\w*)~(\w*))(?:/0*[1-9]\d*)?$`)
)

func parseTimes(texts ...string) ([]timing, error) {
	times := make([]timing, len(fields))
	for i, f := range fields {
		text := strings.ToLower(strings.TrimSpace(texts[i]))
		switch bounds := rangeForm.FindStringSubmatch(text); {
		case text == "random":
			times[i] = timing{low: f.low, high: f.maxRandom, anyValue: true}
		case bounds != nil && f.allows(bounds[1]+","+bounds[2]):
			a, _ := strconv.Atoi(bounds[1]) // digits, by the pattern
			b, _ := strconv.Atoi(bounds[2])
			times[i] = timing{low: min(a, b), high: max(a, b)}
		case f.allows(text):
			times[i] = timing{text: text}
		default:
			return nil, arguments.Invalid(f.name, "%q is not a cron field with values from %d to %d", text, f.low, f.high)
		}
	}
	return times, nil
}

func (f field) allows(text string) bool {
	for item := range strings.SplitSeq(text, ",") {
		parts := itemForm.FindStringSubmatch(item)
		if parts == nil {
			return false
		}
		for _, word := range parts[1:] {
			n, err := strconv.Atoi(word)
			isName := slices.Contains(strings.Fields(f.names), word[:min(len(word), 3)])
			if word != "" && !isName && (err != nil || n < f.low || n > f.high) {
				return false
			}
		}
	}
	return true
}

// schedule fills in the fields. A picked value is kept from the old schedule, or else follows from the seed,
// so that a dry run and an apply agree while nodes differ.
func schedule(times []timing, old []string, seed string) []string {
	texts := make([]string, len(times))
	for i, t := range times {
		switch {
		case t.text != "":
			texts[i] = t.text
		case len(old) == len(times) && t.accepts(old[i]):
			texts[i] = old[i]
		default:
			texts[i] = strconv.Itoa(t.low + int(crc32.ChecksumIEEE([]byte(seed+fields[i].name))%uint32(t.high-t.low+1)))
		}
	}
	return texts
}

func (t timing) accepts(old string) bool {
	n, err := strconv.Atoi(old)
	return (t.anyValue && old != "*") || (err == nil && n >= t.low && n <= t.high)
}
