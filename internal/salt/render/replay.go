package render

import (
	"context"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
)

// This file has what a run needs to plan a state more than once.

// History starts to follow what templates change in the grains, the pillar and opts.
func (r *Renderer) History() *value.History {
	return value.NewHistory(r.node.Grains, r.node.Pillar, r.opts)
}

// SetTest sets opts.test, by which a template knows that it must not act.
func (r *Renderer) SetTest(test bool) { r.opts.Set("test", test) }

// SetStaged sets opts.staged, by which a template knows that the node is a folder, with no running system.
func (r *Renderer) SetStaged() { r.opts.Set("staged", true) }

// Recording keeps what templates have rendered, so that their commands need not run again, and their random or
// dated text stays the same.
type Recording struct {
	outputs map[string][]jinja.Output // by origin
	replays bool
}

type recordingKey struct{}

// Record returns a context under which renders are recorded.
func Record(ctx context.Context) (context.Context, *Recording) {
	recording := &Recording{}
	return context.WithValue(ctx, recordingKey{}, recording), recording
}

// Replay has each later render of a template give what the next of its recorded renders gave, if there is one.
func (r *Recording) Replay() { r.replays = true }

func (r *Renderer) runOrReplay(ctx context.Context, origin string, main jinja.File, vars *value.Dict) (jinja.Output, error) {
	recording, _ := ctx.Value(recordingKey{}).(*Recording)
	if recording == nil {
		return r.run(ctx, main, vars)
	}
	if outputs := recording.outputs[origin]; recording.replays && len(outputs) > 0 {
		recording.outputs[origin] = outputs[1:]
		return outputs[0], nil
	}
	// What it renders in turn is part of its output.
	out, err := r.run(context.WithValue(ctx, recordingKey{}, nil), main, vars)
	if err == nil && !recording.replays {
		if recording.outputs == nil {
			recording.outputs = map[string][]jinja.Output{}
		}
		recording.outputs[origin] = append(recording.outputs[origin], out)
	}
	return out, err
}
