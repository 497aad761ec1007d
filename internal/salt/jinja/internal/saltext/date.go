package saltext

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

var dateDirective = regexp.MustCompile(`%(-?)(.)`)

// dateLayouts are the directives of strftime that Go's layouts can spell. A time has no zone, as in Salt.
var dateLayouts = map[string]string{
	"a": "Mon", "A": "Monday", "b": "Jan", "h": "Jan", "B": "January", "c": "Mon Jan _2 15:04:05 2006",
	"d": "02", "e": "_2", "D": "01/02/06", "x": "01/02/06", "F": "2006-01-02", "H": "15", "I": "03", "j": "002",
	"m": "01", "M": "04", "p": "PM", "P": "pm", "r": "03:04:05 PM", "R": "15:04", "S": "05", "T": "15:04:05", "X": "15:04:05",
	"y": "06", "Y": "2006", "z": "", "Z": "", "n": "\n", "t": "\t", "%": "%",
}

func formatDate(c py.Call, v py.Value) py.Value {
	layout := "%Y-%m-%d"
	c.Bind("format?", &layout)
	py.CheckItems(len(layout))
	text, err := Strftime(asTime(c, v), layout)
	py.Check(err)
	return text
}

// Strftime formats a time as Python does.
func Strftime(at time.Time, layout string) (formatted string, err error) {
	formatted = dateDirective.ReplaceAllStringFunc(layout, func(directive string) string {
		letter, unpadded := strings.CutPrefix(directive[1:], "-")
		text, known := dateField(at, letter)
		if !known {
			err = fmt.Errorf("strftime: the directive %%%s is not supported", letter)
		}
		if number, err := strconv.Atoi(strings.TrimSpace(text)); unpadded && err == nil {
			return strconv.Itoa(number)
		}
		return text
	})
	return formatted, err
}

func asTime(c py.Call, v py.Value) time.Time {
	if v == nil {
		return time.Now()
	}
	seconds, ok := value.AsFloat(v)
	if py.IsString(v) {
		seconds, ok = py.ParseFloat(value.Str(v))
	}
	if !ok {
		c.Reject(v, "None or the seconds since 1970")
	}
	return time.UnixMicro(int64(py.Truncate(math.Round(seconds * 1e6))))
}

func dateField(at time.Time, letter string) (text string, known bool) {
	if layout, ok := dateLayouts[letter]; ok {
		return at.Format(layout), true
	}
	isoYear, isoWeek := at.ISOWeek()
	fromSunday := int(at.Weekday())
	fromMonday := (fromSunday + 6) % 7
	switch letter {
	case "f":
		return fmt.Sprintf("%06d", at.Nanosecond()/1000), true
	case "s":
		return strconv.FormatInt(at.Unix(), 10), true
	case "w":
		return strconv.Itoa(fromSunday), true
	case "u":
		return strconv.Itoa(fromMonday + 1), true
	case "G":
		return strconv.Itoa(isoYear), true
	case "V":
		return fmt.Sprintf("%02d", isoWeek), true
	case "U":
		return fmt.Sprintf("%02d", (at.YearDay()+6-fromSunday)/7), true
	case "W":
		return fmt.Sprintf("%02d", (at.YearDay()+6-fromMonday)/7), true
	}
	return "", false
}
