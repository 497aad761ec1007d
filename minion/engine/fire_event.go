package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"kmaster/internal/api/event"
	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
)

// This file sends the result of a state that has fire_event.

const (
	// An event is kept in the Raft log, where the text of a private file does not belong.
	diffNotSent = "<not sent: see the job's report>"
	// maxEventText bounds the name and the comment of a result that is too large to send whole.
	maxEventText = 1 << 10
)

// fireEvent is the argument fire_event.
type fireEvent struct {
	wanted bool
	suffix string // of the tag, in place of the state's name
}

func (f *fireEvent) UnmarshalValue(v value.Value) error {
	wanted, isBool := v.(bool)
	suffix, isText := value.AsString(v)
	if !isBool && !isText {
		return errors.New("want True, or the end of the event's tag")
	}
	*f = fireEvent{wanted: wanted || suffix != "", suffix: suffix}
	return nil
}

// stateEvent is a state's result, with Salt's keys.
type stateEvent struct {
	ID        string         `json:"__id__"`
	SLS       string         `json:"__sls__"`
	RunNumber int            `json:"__run_num__"`
	Name      string         `json:"name"`
	Result    bool           `json:"result"`
	Comment   string         `json:"comment"`
	Changes   report.Changes `json:"changes"`
	StartTime string         `json:"start_time,omitempty"`
	Duration  float64        `json:"duration"`
}

// fireEvent sends the result of a task that asks for it, and fails the task if it cannot.
func (r *run) fireEvent(ctx context.Context, t *task, outcome result) result {
	if !t.options.FireEvent.wanted || r.Mode.IsDry() || r.excluded[t] || outcome.status == report.Skipped {
		return outcome
	}
	if r.Events == nil {
		r.warnings = append(r.warnings, diag.At(t.Chunk.PosOf("fire_event"), "fire_event: no event is sent, because this run has no master"))
		return outcome
	}
	// An event cannot be taken back, so the result must be final.
	if failure, ok := errors.AsType[*host.StepError](r.Host.Flush()); ok {
		if failure.State != len(r.finished) || failure.Outdated {
			return outcome // the task runs again
		}
		outcome.failStep(failure)
	}
	if err := r.sendResult(ctx, t, outcome); err != nil {
		fault := t.explain(arguments.Invalid("fire_event", "%v", err)).Error()
		if outcome.comment != "" {
			fault += "; the state itself said: " + outcome.comment
		}
		outcome.status, outcome.comment = report.Failed, fault
	}
	return outcome
}

func (r *run) sendResult(ctx context.Context, t *task, outcome result) error {
	t.result = &outcome
	defer func() { t.result = nil }()
	r.markPrivate(t)
	mask := r.eventMask(t)
	ret := stateEvent{
		ID: mask(t.label), SLS: t.Chunk.SLS, RunNumber: len(r.finished), Name: mask(t.shownName(t.Chunk)), Result: outcome.succeeded(),
		Comment: mask(outcome.comment), Changes: report.Changes{}, Duration: float64(outcome.duration.Microseconds()) / 1000,
	}
	if !outcome.started.IsZero() {
		ret.StartTime = outcome.started.Format("15:04:05.000000")
	}
	if len(outcome.changes) > 0 {
		mapping := report.Mapping{Text: mask}
		// Only the end of the run tells which files have had a secret.
		if outcome.privateChanges || r.usesSecrets() {
			mapping.Diff = func(any) any { return diffNotSent }
		}
		ret.Changes = mapping.Changes(outcome.changes)
		if r.usesSecrets() && t.FormerValue != "" && ret.Changes[t.FormerValue] != nil {
			ret.Changes[t.FormerValue] = diffNotSent
		}
	}
	data, err := encodeStateEvent(ret)
	if err != nil {
		return err
	}
	node := value.Str(r.Renderer.Node().Grains.Get("id"))
	tag := fmt.Sprintf("salt/state_result/%s/%s/", cmp.Or(r.Events.Job(), "repair"), node)
	if suffix := t.options.FireEvent.suffix; suffix != "" {
		tag += mask(suffix)
	} else {
		tag = asTag(tag + ret.Name)
	}
	if err := event.CheckSent(node, tag, data); err != nil {
		return err
	}
	return r.Events.Send(ctx, tag, data)
}

// usesSecrets reports whether the run has read a secret so far, or the node has a file that holds one.
func (r *run) usesSecrets() bool {
	return r.Renderer.SecretReads() > 0 || len(r.secrets.files) > 0 || len(r.Journal.Secrets()) > 0
}

// eventMask scrubs wherever a secret is in use, which covers all that hideSecrets may find at the end of the run.
func (r *run) eventMask(t *task) func(string) string {
	hide := r.Renderer.Mask
	if t.sensitive || r.usesSecrets() {
		hide = r.Renderer.Scrub
	}
	return func(text string) string { return Mask{}.Text(hide(text)) }
}

// encodeStateEvent leaves out the changes of a result that is too large, so that their size cannot fail a state.
func encodeStateEvent(ret stateEvent) (string, error) {
	data, err := json.Marshal(map[string]stateEvent{"ret": ret})
	if len(data) > event.MaxData {
		ret.ID, ret.Name, ret.Comment = prefix(ret.ID, maxEventText), prefix(ret.Name, maxEventText), prefix(ret.Comment, maxEventText)
		if len(ret.Changes) > 0 {
			ret.Changes = report.Changes{"cut": true}
		}
		data, err = json.Marshal(map[string]stateEvent{"ret": ret})
	}
	return string(data), err
}

// asTag makes a tag of a text with a state's name, which may be a whole script.
func asTag(text string) string {
	return prefix(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text), event.MaxTag)
}

func prefix(text string, size int) string {
	return strings.ToValidUTF8(text[:min(len(text), size)], "")
}
