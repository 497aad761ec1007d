package http

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/python/re"
)

// Expectation is the arguments that say which answers are right.
type Expectation struct {
	Match      *string  `arg:"match" doc:"A text that the answer must hold."`
	MatchType  string   `arg:"match_type" doc:"pcre takes match as a regular expression."`
	Status     []string `arg:"status" doc:"The expected status code, or a list of them."`
	StatusType string   `arg:"status_type" doc:"pcre takes status as a regular expression."`
}

// Judge returns the test of an answer. With no status to expect, the code must fit the regular expression usual.
func (e *Expectation) Judge(usual string) (func(Answer) error, error) {
	switch {
	case !slices.Contains([]string{"string", "pcre"}, e.MatchType):
		return nil, arguments.Invalid("match_type", "want string or pcre")
	case !slices.Contains([]string{"string", "list", "pcre"}, e.StatusType):
		return nil, arguments.Invalid("status_type", "want string, list or pcre")
	}
	codes, match := strings.Join(e.Status, "|"), ""
	if len(e.Status) == 0 {
		codes = usual
	} else if e.StatusType != "pcre" {
		codes = "^(" + codes + ")$"
	}
	if e.Match != nil {
		match = *e.Match
	}
	statusFits, statusErr := search("status", codes, true)
	textFits, err := search("match", match, e.MatchType == "pcre")
	return func(got Answer) error {
		if fits, err := statusFits(strconv.Itoa(got.Status)); err != nil || !fits {
			return errors.Join(err, fmt.Errorf("the status is %d", got.Status))
		}
		if fits, err := textFits(got.Body); err != nil || !fits {
			return errors.Join(err, errors.New("the answer does not hold the match"))
		}
		return nil
	}, cmp.Or(statusErr, err)
}

func search(argument, pattern string, isRegexp bool) (func(string) (bool, error), error) {
	if !isRegexp {
		return func(text string) (bool, error) { return strings.Contains(text, pattern), nil }, nil
	}
	expression, err := re.Compile(pattern, 0)
	if err != nil {
		return nil, &arguments.Error{Name: argument, Err: err}
	}
	return func(text string) (bool, error) {
		match, err := expression.Search(text)
		return match != nil, err
	}, nil
}
