package minion

import (
	"context"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/value"
	"kmaster/minion/drift"
)

// mine returns the source that asks the master on behalf of a job. It asks each question once, so that all
// templates of a run see the same fleet.
func (c *masterClient) mine(tracked *drift.Apply) mine.Source {
	answers := map[string][]byte{}
	return func(ctx context.Context, query mine.Query) (*value.Dict, error) {
		request, err := wire.EncodeMineQuery(c.job, query)
		if err != nil {
			return nil, err
		}
		key := request.String()
		if answers[key] == nil {
			ctx, cancel := context.WithTimeout(ctx, masterTimeout)
			defer cancel()
			err = c.call(ctx, func() error {
				response, err := c.api.QueryMine(ctx, request)
				answers[key] = response.GetAnswer()
				return err
			})
		}
		if err != nil {
			return nil, wire.Plain(err)
		}
		answer, err := wire.DecodeMineAnswer(answers[key])
		if err != nil {
			return nil, err
		}
		return answer, tracked.MineAnswered(query, answer)
	}
}
