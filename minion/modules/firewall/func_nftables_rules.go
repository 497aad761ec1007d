package firewall

import (
	"context"
	"strings"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/system/netfilter"
)

type (
	listingsFunc   struct{ query }
	rulesetFunc    struct{ query }
	tablesFunc     struct{ query }
	savedLinesFunc struct{ query }
)

func (q *query) list(ctx context.Context, env *hostfunc.Env, asJSON bool, what string) (string, error) {
	id, err := q.id(env)
	if err != nil {
		return "", err
	}
	return netfilter.ListNFT(ctx, asJSON, what, id.Family)
}

func (q *query) listJSON(ctx context.Context, env *hostfunc.Env, what string) ([]value.Value, error) {
	text, err := q.list(ctx, env, true, what)
	if err != nil {
		return nil, err
	}
	document, err := codec.ParseJSON("the answer of nft", []byte(text))
	entries, _ := value.Descend(document, "nftables")
	items, _ := value.AsSequence(entries)
	return items, err
}

func (f *listingsFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	text, err := f.list(ctx, env, false, "ruleset")
	listings := value.NewList()
	for table := range strings.SplitAfterSeq(text, "\n}\n") {
		if table != "" {
			listings.Items = append(listings.Items, strings.TrimSpace(table))
		}
	}
	return listings, err
}

func (f *rulesetFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	items, err := f.listJSON(ctx, env, "ruleset")
	return value.NewList(items...), err
}

func (f *tablesFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	items, err := f.listJSON(ctx, env, "tables")
	tables := value.NewList()
	for _, item := range items {
		if table, found := value.Descend(item, "table"); found {
			tables.Items = append(tables.Items, table)
		}
	}
	return tables, err
}

func (f *savedLinesFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	text, err := f.savedText(env)
	lines := value.NewList()
	for line := range strings.Lines(text) {
		if trimmed := strings.TrimSpace(line); trimmed != "" && trimmed[0] != '#' {
			lines.Items = append(lines.Items, line)
		}
	}
	return lines, err
}
