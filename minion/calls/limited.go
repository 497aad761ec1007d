package calls

import (
	"context"
	"strings"
	"time"

	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
)

// patience is how long a call has to end after its context has.
const patience = time.Second

// Limited is a Node whose calls end with their context, even one that searches a huge file or waits on a hung mount.
// Guards, slots and module.run need that, since they make calls outside any plan.
type Limited struct{ *Node }

// Call implements render.Host.
func (l Limited) Call(ctx context.Context, call render.Call) (value.Value, error) {
	if !strings.HasPrefix(call.Function, "file.") { // the others wait only for programs and the network, and heed ctx
		return l.Node.Call(ctx, call)
	}
	var answer value.Value
	var err error
	ended := make(chan any, 1) // with the cause of a panic, which is the caller's to recover
	go func() {
		defer func() { ended <- recover() }()
		answer, err = l.Node.Call(ctx, call)
	}()
	var overdue <-chan time.Time
	for done := ctx.Done(); ; {
		select {
		case cause := <-ended:
			if cause != nil {
				panic(cause)
			}
			return answer, err
		case <-done:
			done = nil
		case <-overdue:
			if l.host.Draft().Abandon() {
				return nil, context.Cause(ctx)
			}
		}
		overdue = time.After(patience)
	}
}
