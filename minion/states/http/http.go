// Package http has the states that check a web server's answer.
package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"kmaster/internal/pyre"
	"kmaster/minion/host"
	"kmaster/minion/source"
	"kmaster/minion/state"
)

// Definitions lists the http functions.
func Definitions() []state.Definition {
	unsupported := []string{
		"data_file", "header_file", "auth", "cookies", "cookie_jar", "cookie_format", "persist_session=False", "session_cookie_jar",
		"data_render=False", "data_renderer", "header_render=False", "header_renderer", "template_dict", "test_url", "cert",
		"text_out", "headers_out", "decode_out", "formdata=False", "formdata_fieldname", "formdata_filename", "opts",
	}
	ignored := []string{"backend", "decode", "decode_type", "decode_body", "headers", "text", "node", "port", "stream", "hide_fields", "raise_error"}
	with := func(waitFor time.Duration) func() state.Function {
		return func() state.Function {
			return &query{
				request:   request{Method: "GET", VerifySSL: true, Timeout: time.Minute},
				MatchType: "string", StatusType: "string", WaitFor: waitFor, Interval: time.Second,
			}
		}
	}
	return []state.Definition{
		{Name: "http.query", Summary: "Fails unless a URL gives the expected answer.",
			New: with(0), Unsupported: unsupported, Ignored: ignored},
		{Name: "http.wait_for_successful_query", Summary: "Repeats a request until it gets the expected answer.",
			New: with(300 * time.Second), Unsupported: unsupported, Ignored: ignored},
	}
}

type query struct {
	request
	Match      *string       `arg:"match" doc:"A text that the answer must hold."`
	MatchType  string        `arg:"match_type" doc:"pcre takes match as a regular expression."`
	Status     []string      `arg:"status" doc:"The expected status code, or a list of them."`
	StatusType string        `arg:"status_type" doc:"pcre takes status as a regular expression."`
	WaitFor    time.Duration `arg:"wait_for" doc:"Seconds to keep trying."`
	Interval   time.Duration `arg:"request_interval" doc:"Seconds between tries."`
}

func (q *query) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	judge, err := q.judge()
	if err != nil {
		return state.Plan{}, err
	}
	send, err := q.prepare(env)
	if err != nil {
		return state.Plan{}, err
	}
	address := source.Redact(q.Name)
	env.Host.Act(host.Action{Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
		err := q.repeat(ctx, func(ctx context.Context) error {
			got, err := send(ctx)
			if err != nil {
				return err
			}
			return judge(got)
		})
		if err != nil {
			err = fmt.Errorf("%s: %w", address, err)
		}
		return host.Outcome{Unchanged: true, Comment: address + " gave the expected answer"}, err
	}})
	return state.Plan{Comment: "Query " + address, Unsure: "a dry run sends no request"}, nil
}

func (q *query) repeat(ctx context.Context, try func(context.Context) error) error {
	deadline := time.Now().Add(q.WaitFor)
	for {
		err := try(ctx)
		left := time.Until(deadline)
		if err == nil || q.WaitFor == 0 {
			return err
		} else if left <= 0 {
			return fmt.Errorf("gave up after %s: %w", q.WaitFor, err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		case <-time.After(min(max(q.Interval, 10*time.Millisecond), left)):
		}
	}
}

// judge returns the test of an answer. With no status to expect, an error page fails whatever its text.
func (q *query) judge() (func(answer) error, error) {
	switch {
	case q.Match == nil && len(q.Status) == 0:
		return nil, state.Invalid("status", "give match or status, or both")
	case !slices.Contains([]string{"string", "pcre"}, q.MatchType):
		return nil, state.Invalid("match_type", "want string or pcre")
	case !slices.Contains([]string{"string", "list", "pcre"}, q.StatusType):
		return nil, state.Invalid("status_type", "want string, list or pcre")
	}
	codes, match := strings.Join(q.Status, "|"), ""
	if len(q.Status) == 0 {
		codes = "^[123]"
	} else if q.StatusType != "pcre" {
		codes = "^(" + codes + ")$"
	}
	if q.Match != nil {
		match = *q.Match
	}
	statusFits, statusErr := search("status", codes, true)
	textFits, err := search("match", match, q.MatchType == "pcre")
	return func(got answer) error {
		if fits, err := statusFits(strconv.Itoa(got.status)); err != nil || !fits {
			return errors.Join(err, fmt.Errorf("the status is %d", got.status))
		}
		if fits, err := textFits(got.body); err != nil || !fits {
			return errors.Join(err, errors.New("the answer does not hold the match"))
		}
		return nil
	}, cmp.Or(statusErr, err)
}

func search(argument, pattern string, isRegexp bool) (func(string) (bool, error), error) {
	if !isRegexp {
		return func(text string) (bool, error) { return strings.Contains(text, pattern), nil }, nil
	}
	expression, err := pyre.Compile(pattern, 0)
	if err != nil {
		return nil, &state.ArgumentError{Name: argument, Err: err}
	}
	return func(text string) (bool, error) {
		match, err := expression.Search(text)
		return match != nil, err
	}, nil
}
