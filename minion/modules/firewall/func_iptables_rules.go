package firewall

import (
	"context"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/shell"
	"kmaster/minion/system/netfilter"
)

// savedText returns what conf_file holds, or else the usual file.
func (q *query) savedText(env *hostfunc.Env) (string, error) {
	id, err := q.dialect.table(q.Family, q.Table)
	file := q.File
	if err == nil && file == "" {
		file, err = q.dialect.savedFile(env.Host.View(), env.Grains, id)
	}
	if err != nil {
		return "", err
	}
	return env.Host.View().ReadFile(file)
}

type rulesFunc struct {
	query
	saved bool
}

func (f *rulesFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	if f.saved {
		text, err := f.savedText(env)
		return describeSaved(text), err
	}
	id, err := f.id(env)
	if err != nil {
		return nil, err
	}
	text, err := netfilter.Saved(ctx, id.Program)
	return describeSaved(text), err
}

type savedPolicyFunc struct{ query }

func (f *savedPolicyFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	text, err := f.savedText(env)
	policy, _ := value.Traverse(describeSaved(text), f.Table+" "+f.Chain+" policy", " ")
	return policy, err
}

// describeSaved gives the output of iptables-save the shape that it has in Salt.
func describeSaved(text string) *value.Dict {
	tables, chains := value.NewDict(), value.NewDict()
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		switch words, _ := shell.Split(line); { // a line that cannot be split is no rule
		case len(words) == 1 && line[0] == '*':
			chains = value.NewDict()
			tables.Set(words[0][1:], chains)
		case len(words) == 3 && line[0] == ':':
			packets, bytes, _ := strings.Cut(strings.Trim(words[2], "[]"), ":")
			chains.Set(words[0][1:], value.NewDict("policy", words[1], "packet count", packets, "byte count", bytes,
				"rules", value.NewList(), "rules_comment", value.NewDict()))
		case len(words) > 1 && words[0] == "-A":
			if chain, ok := chains.Get(words[1]).(*value.Dict); ok {
				addRule(chain, words[2:])
			}
		}
	}
	return tables
}

var optionNames = map[string]string{
	"p": "protocol", "s": "source", "d": "destination", "j": "jump", "g": "goto", "i": "in-interface", "o": "out-interface", "f": "fragment", "m": "match",
	"dport": "destination_port", "sport": "source_port", "dports": "destination-ports", "sports": "source-ports",
}

func addRule(chain *value.Dict, words []string) {
	rule, negation := value.NewDict(), []string(nil)
	for len(words) > 0 {
		name, end := strings.TrimLeft(words[0], "-"), 1
		if name == "!" {
			negation, words = words[:1:1], words[1:]
			continue
		}
		for end < len(words) && (name == "comment" && end == 1 || words[end] != "!" && !strings.HasPrefix(words[end], "-")) {
			end++
		}
		if long := optionNames[name]; long != "" {
			name = long
		}
		values, ok := rule.Get(name).(*value.List)
		if !ok {
			values = value.NewList()
			rule.Set(name, values)
		}
		values.Items = append(values.Items, strings.Join(append(negation, words[1:end]...), " "))
		negation, words = nil, words[end:]
	}
	if rules, ok := chain.Get("rules").(*value.List); ok {
		rules.Items = append(rules.Items, rule)
	}
	byComment, _ := chain.Get("rules_comment").(*value.Dict)
	if comments, ok := rule.Get("comment").(*value.List); ok {
		byComment.Set(comments.Items[0], rule)
	}
}
