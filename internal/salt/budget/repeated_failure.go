package budget

import (
	"errors"
	"strings"
	"time"

	"kmaster/internal/base/diag"
)

const (
	// A failure that takes less is cheap enough to repeat on every node.
	slowFailure = 250 * time.Millisecond
	// After so many slow failures in one file, a node is stopped early at the same line, and then anywhere in it.
	repeatsAtLine, repeatsInFile = 2, 8
	// The time that such a node gets halves with each failure, between these.
	longestAllowance, shortestAllowance = 2 * time.Second, 50 * time.Millisecond
)

// jobHistory is how a job's evaluations have gone.
type jobHistory struct {
	slowest  time.Duration // of those that succeeded
	failure  diag.Problem
	failures int // in that file
}

// repeatedError stops an evaluation that is about to fail as earlier ones did.
type repeatedError struct{ error }

func (e repeatedError) Unwrap() error { return e.error }

func (r *jobHistory) add(took time.Duration, err error) {
	if err == nil {
		r.slowest = max(r.slowest, took)
		return
	}
	if _, repeated := errors.AsType[repeatedError](err); repeated {
		r.failures++
		return
	}
	if problem := diag.From(err)[0]; took > slowFailure && problem.File != "" {
		if problem.File != r.failure.File {
			r.failures = 0
		}
		// Other nodes are shown this message, so it must quote nothing of this one.
		if problem.Class.Kind != diag.PastLimit || strings.ContainsAny(problem.Message, `'"`) || len(problem.Message) > maxMessage {
			problem.Message = "the evaluation fails here after a long time"
		}
		r.failure = problem
		r.failures++
	}
}

// checkRepeatedFailure spares a job a long failure for each of its nodes. A node whose evaluation is quick, or is about as quick
// as one that has succeeded, or is busy elsewhere, goes on.
func (m *Meter) checkRepeatedFailure() {
	m.pool.mu.Lock()
	r := m.job.jobHistory
	m.pool.mu.Unlock()
	if r.failures < repeatsAtLine || m.runTime() < max(longestAllowance>>(r.failures-1), shortestAllowance, 4*r.slowest) {
		return
	}
	if pos := m.pos(); pos != r.failure.Pos && (pos.File != r.failure.File || r.failures < repeatsInFile || r.slowest > 0) {
		return
	}
	panic(stop{repeatedError{diag.At(r.failure.Pos, "%s (as found on other nodes of the job; this one was stopped early)", r.failure.Message)}})
}
