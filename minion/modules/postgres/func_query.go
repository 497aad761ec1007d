package postgres

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

// table returns the rows of a query as mappings of texts. The query is given to the server as one text, so psql
// takes nothing in it for a command of its own.
func (s *server) table(ctx context.Context, preamble, query string) ([]*value.Dict, error) {
	query = "COPY (" + strings.TrimRight(query, "; \t\r\n") + "\n) TO STDOUT WITH (FORMAT csv, HEADER, FORCE_QUOTE *, NULL '-')"
	text, err := s.run(ctx, s.view.Query, "SET datestyle = ISO, MDY;\n"+preamble+"SELECT "+literal(query)+" \\gexec\nCOMMIT;")
	if err != nil {
		return nil, err
	}
	reader, lines := csv.NewReader(strings.NewReader(text)), strings.Split(text, "\n")
	header, err := reader.Read()
	var all []*value.Dict
	for err == nil {
		var record []string
		if record, err = reader.Read(); err != nil {
			break
		}
		row := value.NewDict()
		for i, field := range record {
			// Only a null is not quoted. It has a mark, since a line with one empty field would be skipped.
			if line, column := reader.FieldPos(i); lines[line-1][column-1] != '"' {
				field = ""
			}
			row.Set(header[i], field)
		}
		all = append(all, row)
	}
	if !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("the answer of psql: %w", err)
	}
	return all, nil
}

const readOnly = "BEGIN READ ONLY;\n"

type queryFunc struct {
	Query string `arg:"query,required"`
	Write bool   `arg:"write"`
	caller
}

func (f *queryFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	s, err := f.open(env)
	if err != nil {
		return nil, err
	}
	begin := readOnly
	if f.Write {
		begin = "BEGIN READ WRITE;\n"
	}
	all, err := s.table(ctx, begin, f.Query)
	list := value.NewList()
	for _, row := range all {
		list.Items = append(list.Items, row)
	}
	return list, err
}

type versionFunc struct{ caller }

func (f *versionFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	s, err := f.open(env)
	if err != nil {
		return nil, err
	}
	return scalar[string](ctx, s, "current_setting('server_version')")
}
