package minion

import (
	"context"
	"errors"

	"google.golang.org/grpc/status"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/value"
)

// mine returns the source that asks the master on behalf of a job. It asks each question once, so that all
// templates of a run see the same fleet.
func (w *worker) mine(job string) mine.Source {
	answers := map[string][]byte{}
	return func(ctx context.Context, query mine.Query) (*value.Dict, error) {
		request, err := wire.EncodeMineQuery(job, query)
		if err != nil {
			return nil, err
		}
		key := request.String()
		if answers[key] == nil {
			patience, cancel := context.WithTimeout(ctx, fetchPatience)
			defer cancel()
			err = w.persist(patience, func() error {
				response, err := w.api.QueryMine(patience, request)
				answers[key] = response.GetAnswer()
				return err
			})
		}
		if err != nil {
			return nil, errors.New(status.Convert(err).Message())
		}
		return wire.DecodeMineAnswer(answers[key])
	}
}
