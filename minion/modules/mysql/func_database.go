package mysql

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type databaseFunc struct {
	Name string `arg:"name,required"`
	connection
	onlyExistence bool
}

func (f *databaseFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	return f.answer(env, func(s *server) (value.Value, error) {
		found, err := s.database(ctx, f.Name)
		if f.onlyExistence {
			return found != nil, err
		} else if found == nil {
			return value.NewDict(), err
		}
		return value.NewDict("character_set", found.charset, "collate", found.collation), nil
	})
}

type tablesFunc struct {
	Name string `arg:"name,required"`
	connection
}

func (f *tablesFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	return f.answer(env, func(s *server) (value.Value, error) {
		if found, err := s.database(ctx, f.Name); found == nil {
			return false, err
		}
		tables, err := s.rows(ctx, "SHOW TABLES IN "+identifier(f.Name))
		return firstColumn(tables), err
	})
}
