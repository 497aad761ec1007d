package workflow

import (
	"time"

	"kmaster/internal/salt/arguments"
)

var waitDefinition = Definition{
	Name: "salt.wait_for_event", Summary: "Waits until an event whose type matches its name has come for each ID.",
	new:     func() builder { return &saltWait{Key: "id", Timeout: 5 * time.Minute} },
	Refused: map[string]string{"node=master": "the masters have the only feed of events"},
}

type saltWait struct {
	IDs     []string      `arg:"id_list,required" doc:"The IDs to wait for."`
	Key     string        `arg:"event_id" doc:"The key of an event's data that holds the ID. The default is the node that it came from."`
	Timeout time.Duration `arg:"timeout" doc:"Seconds after which the step fails."`
}

func (w *saltWait) build(_ *compiler, step *Step) error {
	switch {
	case len(w.IDs) == 0:
		return arguments.Invalid("id_list", "it is empty")
	case w.Timeout == 0:
		return arguments.Invalid("timeout", "want more than 0 seconds")
	}
	step.Wait = &Wait{Tag: step.Name, IDs: w.IDs, Key: w.Key, Timeout: w.Timeout}
	return nil
}
