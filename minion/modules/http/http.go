// Package http has the states that check a web server's answer.
package http

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
)

// Definitions lists the http functions.
func Definitions() []state.Definition {
	unsupported := []string{
		"data_file", "header_file", "auth", "cookies", "cookie_jar", "cookie_format", "persist_session=False", "session_cookie_jar",
		"data_render=False", "data_renderer", "header_render=False", "header_renderer", "template_dict", "test_url",
		"text_out", "headers_out", "decode_out", "formdata=False", "formdata_fieldname", "formdata_filename",
		"stream=False", "handle=False", "streaming_callback", "header_callback",
	}
	const unreported = "The answer is judged, and is not put into the report."
	noEffect := map[string]string{
		"decode": unreported, "decode_type": unreported, "decode_body": unreported, "headers": unreported, "text": unreported,
		"backend":     "It chooses among Python's HTTP libraries.",
		"node":        "It chooses which of Salt's configuration files to read.",
		"port":        "The port is the URL's.",
		"hide_fields": "No field of a request is logged.",
	}
	with := func(waitFor time.Duration) func() state.Function {
		return func() state.Function {
			return &query{
				Request: Request{Method: "GET"}, Expectation: Expectation{MatchType: "string", StatusType: "string"},
				VerifySSL: true, RaiseError: true, Timeout: time.Minute, WaitFor: waitFor, Interval: time.Second,
			}
		}
	}
	traits := state.Traits{Kind: state.Elsewhere, IgnoresUnknown: true, ReadsOnlyCredentials: true}
	return []state.Definition{
		{Name: "http.query", Traits: traits, Summary: "Fails unless a URL gives the expected answer.",
			New: with(0), Unsupported: unsupported, NoEffect: noEffect},
		{Name: "http.wait_for_successful_query", Traits: traits, Summary: "Repeats a request until it gets the expected answer.",
			New: with(300 * time.Second), Unsupported: unsupported, NoEffect: noEffect},
	}
}

type query struct {
	Request
	VerifySSL bool          `arg:"verify_ssl" doc:"False accepts any certificate."`
	Timeout   time.Duration `arg:"timeout" doc:"Seconds to allow each request."`
	Options   options       `arg:"opts" doc:"A mapping of http_request_timeout, which takes the place of timeout, and http_connect_timeout."`
	Expectation
	RaiseError bool          `arg:"raise_error" doc:"False lets match alone accept an error page."`
	WaitFor    time.Duration `arg:"wait_for" doc:"Seconds to keep trying."`
	Interval   time.Duration `arg:"request_interval" doc:"Seconds between tries."`
}

func (q *query) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	if q.Match == nil && len(q.Status) == 0 {
		return state.Plan{}, arguments.Invalid("status", "give match or status, or both")
	}
	usual := "^[123]" // an error page fails whatever its text
	if !q.RaiseError {
		usual = "."
	}
	judge, err := q.Judge(usual)
	if err != nil {
		return state.Plan{}, err
	}
	send, err := q.Prepare()
	if err != nil {
		return state.Plan{}, err
	}
	trust, err := q.Trust(env.Host.View)
	if err != nil {
		return state.Plan{}, err
	}
	trust.InsecureSkipVerify = !q.VerifySSL
	client := newClient(trust, q.Options)
	client.Timeout = cmp.Or(q.Options.Timeout, q.Timeout)
	address := source.WithoutCredentials(q.Name)
	readOnly := strings.EqualFold(q.Method, http.MethodGet) || strings.EqualFold(q.Method, http.MethodHead)
	env.Host.Act(host.Action{Harmless: readOnly, Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
		err := q.repeat(ctx, func(ctx context.Context) error {
			got, err := send(ctx, client)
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
