package file

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// timeFormat reads a time as Python's strptime does.
type timeFormat struct {
	pattern *regexp.Regexp
	layouts []string // Go's, for each group
}

// timeDirectives has what each directive matches, and Go's layout for that. Go does not check the name of a day.
var timeDirectives = map[string][2]string{
	"%Y": {`\d{4}`, "2006"},
	"%y": {`\d\d`, "06"},
	"%m": {`1[0-2]|0[1-9]|[1-9]`, "1"},
	"%d": {`3[01]|[12]\d|0[1-9]|[1-9]`, "2"},
	"%j": {`\d{3}`, "002"},
	"%H": {`2[0-3]|[01]\d|\d`, "15"},
	"%M": {`[0-5]\d|\d`, "4"},
	"%S": {`[0-5]\d|\d`, "5"},
	"%b": {`[a-z]{3}`, "Jan"},
	"%B": {`january|february|march|april|may|june|july|august|september|october|november|december`, "January"},
	"%a": {`[a-z]{3}`, "Mon"},
	"%A": {`(?:mon|tues|wednes|thurs|fri|satur|sun)day`, "Monday"},
}

var timeFormatPart = regexp.MustCompile(`(?s)%.?|[^%]+`)

func parseTimeFormat(text string) (format timeFormat, err error) {
	var pattern strings.Builder
	for _, part := range timeFormatPart.FindAllString(text, -1) {
		switch directive, known := timeDirectives[part]; {
		case known:
			pattern.WriteString("(" + directive[0] + ")")
			format.layouts = append(format.layouts, directive[1])
		case part == "%%":
			pattern.WriteString("%")
		case part[0] == '%':
			return format, fmt.Errorf("%s is not supported; there are %%Y, y, m, d, j, H, M, S, b, B, a and A", part)
		default:
			pattern.WriteString(regexp.QuoteMeta(part))
		}
	}
	format.pattern, err = regexp.Compile("(?i)^" + pattern.String() + "$")
	return format, err
}

func (f timeFormat) read(text string) (time.Time, bool) {
	groups := f.pattern.FindStringSubmatch(text)
	if groups == nil {
		return time.Time{}, false
	}
	at, err := time.Parse(strings.Join(f.layouts, " "), strings.Join(groups[1:], " "))
	return at, err == nil
}
