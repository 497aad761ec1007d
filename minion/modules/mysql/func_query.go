package mysql

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type queryFunc struct {
	Database string `arg:"database,required"`
	SQL      string `arg:"query,required"`
	connection
}

func (f *queryFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	return f.answer(env, func(s *server) (value.Value, error) {
		started := time.Now()
		sets, err := s.runUsers(ctx, s.view.Query, f.Database, strings.TrimRight(f.SQL, "; \t\r\n")+"\n;\nSELECT ROW_COUNT();")
		if len(sets) == 0 {
			return nil, cmp.Or(err, errors.New("the statement is not complete"))
		}
		took := time.Since(started)
		told := value.NewDict("query time", value.NewDict("human", took.Round(100*time.Microsecond).String(), "raw", strconv.FormatFloat(took.Seconds(), 'f', 5, 64)))
		if count, _ := strconv.Atoi(value.Str(firstField(sets[len(sets)-1]))); count >= 0 { // it is -1 after a statement that has rows
			told.Set("rows affected", count)
			return told, nil
		}
		columns, results := value.NewList(), value.NewList()
		for _, row := range slices.Concat(sets[:len(sets)-1]...) {
			columns.Items, results.Items = row.Keys(), append(results.Items, value.NewList(row.Values()...))
		}
		told.Update(value.NewDict("rows returned", len(results.Items), "columns", columns, "results", results))
		return told, nil
	})
}
