package converge

import (
	"context"

	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/value"
	"kmaster/minion/modules"
	"kmaster/minion/publish"
	"kmaster/minion/store"
)

// Publisher returns what changes the node's entries in the mine.
func (job Job) Publisher() publish.Publisher {
	return publish.Publisher{
		Functions: modules.Functions(), Pillar: job.Pillar, Root: job.Root, DataDir: store.Dir(job.DataDir), Store: job.MineStore, LatestPillar: job.MinePillar,
	}
}

// MineSource returns what answers the job's mine.get.
func (job Job) MineSource() mine.Source {
	if job.Mine == nil {
		return job.Publisher().Alone(job.Grains)
	}
	return job.Mine
}

// watchedMine is MineSource, and shows each answer to note.
func (job Job) watchedMine(note func(value.Value)) mine.Source {
	source := job.MineSource()
	return func(ctx context.Context, query mine.Query) (*value.Dict, error) {
		answer, err := source(ctx, query)
		if err == nil {
			note(answer)
		}
		return answer, err
	}
}
