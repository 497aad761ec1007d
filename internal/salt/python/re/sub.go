package re

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/value"
)

// subLimit bounds a substitution as a whole: each of its many matches may stay just under matchLimit.
const subLimit = 30 * time.Second

var replacementEscape = regexp.MustCompile(`(?s)\\(?:(0[0-7]{0,2}|[0-3][0-7]{2})|([0-9]{1,2})|g<([^>]+)>|(.?))`)

// piece is literal text, followed by the text of a group unless group is negative.
type piece struct {
	text  string
	group int
}

// Sub is re.subn: it replaces the first count matches, or all if count is 0, and tells how many there were.
// The replacement may refer to groups as \1 and \g<name>.
func (re *Regexp) Sub(text, repl string, count int) (string, int, error) {
	return re.SubWithin(nil, text, repl, count)
}

// SubWithin is Sub within the budget of an evaluation.
func (re *Regexp) SubWithin(meter *budget.Meter, text, repl string, count int) (string, int, error) {
	pieces, err := re.parseReplacement(repl)
	if err != nil {
		return "", 0, fmt.Errorf("bad replacement: %w", err)
	}
	// The library counts in characters. Copying by byte offsets keeps bytes that are not UTF-8 as they are.
	chars, offsets := []rune(text), make([]int, 0, len(text)+1)
	for offset := range text {
		offsets = append(offsets, offset)
	}
	offsets = append(offsets, len(text))
	var out strings.Builder
	var found *regexp2.Match
	done, copied, started := 0, 0, time.Now()
	for ; count == 0 || done < count; done++ {
		meter.Check()
		if err := re.mayStart(); err != nil {
			return "", 0, err
		}
		if found, err = re.next(chars, found); err != nil {
			return "", 0, errTooSlow
		}
		if found == nil {
			break
		}
		out.WriteString(text[copied:offsets[found.RuneIndex]])
		for _, piece := range pieces {
			meter.Check()
			out.WriteString(piece.text)
			if piece.group >= 0 {
				group := found.GroupByNumber(piece.group)
				out.WriteString(text[offsets[group.RuneIndex]:offsets[group.RuneIndex+group.RuneLength]])
			}
			if out.Len() > len(text)+value.MaxText {
				return "", 0, diag.Errorf(diag.PastLimit, "", "a substitution grows past the size limit of %d MiB", value.MaxText>>20)
			}
		}
		if time.Since(started) > subLimit {
			return "", 0, diag.Errorf(diag.PastLimit, "", "a substitution is past the time limit of %v", subLimit)
		}
		copied = offsets[found.RuneIndex+found.RuneLength]
	}
	out.WriteString(text[copied:])
	return out.String(), done, nil
}

// next finds the match after previous, which may be nil.
// After an empty match Python tries for a longer one in the same place, where the library would move on.
func (re *Regexp) next(chars []rune, previous *regexp2.Match) (*regexp2.Match, error) {
	if previous == nil {
		return re.anywhere.FindRunesMatch(chars)
	}
	at := previous.RuneIndex + previous.RuneLength
	if previous.RuneLength > 0 {
		return re.anywhere.FindRunesMatchStartingAt(chars, at)
	}
	notEmpty, err := re.notEmpty()
	if err != nil || at == len(chars) {
		return nil, err
	}
	if found, err := notEmpty.FindRunesMatchStartingAt(chars, at); found != nil || err != nil {
		return found, err
	}
	return re.anywhere.FindRunesMatchStartingAt(chars, at+1)
}

func (re *Regexp) parseReplacement(repl string) ([]piece, error) {
	var pieces []piece
	for {
		parts := replacementEscape.FindStringSubmatch(repl)
		if parts == nil {
			return append(pieces, piece{repl, -1}), nil
		}
		before, after, _ := strings.Cut(repl, parts[0])
		next := piece{before, -1}
		octal, group, other := parts[1], parts[2]+parts[3], parts[4]
		switch control := strings.Index(`abfnrtv\`, other); {
		case octal != "":
			next.text += string(codePoint(parts[0]))
		case group != "":
			var err error
			if next.group, err = groupNumber(group, re.names, re.groups); err != nil {
				return nil, err
			}
		case other == "":
			return nil, errors.New("bad escape at the end")
		case control >= 0:
			next.text += "\a\b\f\n\r\t\v\\"[control : control+1]
		case other[0]|0x20 >= 'a' && other[0]|0x20 <= 'z':
			return nil, fmt.Errorf("bad escape %s", parts[0])
		default:
			next.text += parts[0]
		}
		pieces, repl = append(pieces, next), after
	}
}
