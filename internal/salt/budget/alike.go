package budget

import (
	"errors"
	"strings"
	"time"

	"kmaster/internal/base/diag"
)

const (
	// A failure that takes less is cheap enough to repeat on every node.
	costly = 250 * time.Millisecond
	// After so many costly failures in one file, a node is stopped early at the same line, and then anywhere in it.
	alikeAtLine, alikeInFile = 2, 8
	// The time that such a node gets halves with each failure, between these.
	longestTrial, shortestTrial = 2 * time.Second, 50 * time.Millisecond
)

// record is how a job's evaluations have gone.
type record struct {
	slowest  time.Duration // of those that succeeded
	failure  diag.Problem
	failures int // in that file
}

// alikeError is the end of an evaluation that was going the way of earlier ones.
type alikeError struct{ error }

func (e alikeError) Unwrap() error { return e.error }

func (r *record) note(took time.Duration, err error) {
	if err == nil {
		r.slowest = max(r.slowest, took)
		return
	}
	if _, alike := errors.AsType[alikeError](err); alike {
		r.failures++
		return
	}
	if problem := diag.From(err)[0]; took > costly && problem.File != "" {
		if problem.File != r.failure.File {
			r.failures = 0
		}
		// Any other message may quote what belongs to another node.
		if !strings.Contains(problem.Message, " limit") || strings.ContainsAny(problem.Message, `'"`) || len(problem.Message) > maxMessage {
			problem.Message = "the evaluation fails here after a long time"
		}
		r.failure = problem
		r.failures++
	}
}

// checkAlike spares a job a long failure for each of its nodes. A node whose evaluation is quick, or is about as quick
// as one that has succeeded, or is busy elsewhere, goes on.
func (m *Meter) checkAlike() {
	m.pool.mu.Lock()
	r := m.share.record
	m.pool.mu.Unlock()
	if r.failures < alikeAtLine || m.runTime() < max(longestTrial>>(r.failures-1), shortestTrial, 4*r.slowest) {
		return
	}
	if pos := m.pos(); pos != r.failure.Pos && (pos.File != r.failure.File || r.failures < alikeInFile || r.slowest > 0) {
		return
	}
	panic(stop{alikeError{diag.At(r.failure.Pos, "%s (as found on other nodes of the job; this one was stopped early)", r.failure.Message)}})
}
