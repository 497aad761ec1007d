package mysql

import (
	"context"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

// showFunc returns the answer to a fixed statement.
type showFunc struct {
	connection
	query string
	shape func(resultSet) value.Value
}

func (f *showFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	return f.answer(env, func(s *server) (value.Value, error) {
		found, err := s.rows(ctx, f.query)
		return f.shape(found), err
	})
}

func firstField(r resultSet) value.Value { return strings.Join(r.first(), "") }

func firstColumn(r resultSet) value.Value { return value.Strings(r.first()) }

func byFirstColumn(r resultSet) value.Value {
	all := value.NewDict()
	for _, row := range r {
		fields := row.Values()
		all.Set(fields[0], fields[len(fields)-1])
	}
	return all
}

func allRows(r resultSet) value.Value {
	all := value.NewList()
	for _, row := range r {
		all.Items = append(all.Items, row)
	}
	return all
}
