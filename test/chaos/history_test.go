package chaos

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"
)

// writeOutcome is what a caller knows of its write.
type writeOutcome string

const (
	acknowledged writeOutcome = "acknowledged"
	refused      writeOutcome = "refused" // it certainly had no effect
	unknown      writeOutcome = "unknown" // it may take effect at any later time, or never
)

type verb string

const (
	setNode   verb = "set"
	showNode  verb = "get"
	submitJob verb = "submit"
	showJob   verb = "show"
)

// noJob is the number of ended nodes of a job that does not exist.
const noJob = -1

// operation is one call, with all the tries that its client made: together they may take effect only once.
type operation struct {
	verb        verb
	key         string       // a node or a job
	value       string       // the node's provider; each write has a new one
	ended       int          // how many of the job's nodes had ended
	outcome     writeOutcome // of a write
	via         string
	call, reply time.Duration
}

func (o operation) String() string {
	what := o.value
	if o.verb == showJob {
		what = fmt.Sprint(o.ended, " ended")
	}
	return fmt.Sprintf("%.3f-%.3f s: %s %s %s via %s %s", o.call.Seconds(), o.reply.Seconds(), o.verb, o.key, what, o.via, o.outcome)
}

type history struct {
	mu         sync.Mutex
	operations []operation
}

func (h *history) add(o operation) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.operations = append(h.operations, o)
}

type cell struct {
	value string
	ended int
}

// A node's provider is a register. A job exists from its submission on, and its ended nodes only grow in number.
var model = porcupine.Model{
	Init: func() any { return cell{ended: noJob} },
	Step: func(state, input, _ any) (bool, any) {
		c, o := state.(cell), input.(operation)
		switch o.verb {
		case setNode:
			return true, cell{value: o.value}
		case showNode:
			return o.value == c.value, c
		case submitJob:
			return true, cell{ended: max(c.ended, 0)}
		default:
			return o.ended >= c.ended && (o.ended == noJob) == (c.ended == noJob), cell{ended: o.ended}
		}
	},
}

// checkHistory returns a problem for each node and job whose operations fit no single order.
func checkHistory(operations []operation) (problems []string) {
	seen := map[string]bool{}
	for _, o := range operations {
		seen[o.value] = seen[o.value] || o.verb == showNode
	}
	byKey := map[string][]porcupine.Operation{}
	for _, o := range operations {
		// A write of unknown outcome that nobody saw fits at the very end, and would only widen the search.
		if o.outcome == refused || o.outcome == unknown && o.verb == setNode && !seen[o.value] {
			continue
		}
		timed := porcupine.Operation{Input: o, Call: int64(o.call), Return: int64(o.reply)}
		if o.outcome == unknown {
			timed.Return = math.MaxInt64
		}
		byKey[o.key] = append(byKey[o.key], timed)
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		if result, info := porcupine.CheckOperationsVerbose(model, byKey[key], time.Minute); result != porcupine.Ok {
			problems = append(problems, fmt.Sprintf("the history of %s is not linearizable (%s) after %s", key, result, lastInOrder(info)))
		}
	}
	return problems
}

func lastInOrder(info porcupine.LinearizationInfo) string {
	var longest []porcupine.Operation
	for _, order := range info.PartialLinearizationsOperations()[0] {
		if len(order) > len(longest) {
			longest = order
		}
	}
	if len(longest) == 0 {
		return "its start"
	}
	return fmt.Sprint(longest[len(longest)-1].Input)
}
