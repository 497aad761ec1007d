package firewall

import (
	"context"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type buildRuleFunc struct {
	query
	Command  string      `arg:"command"`
	Position string      `arg:"position"`
	Full     bool        `arg:"full"`
	Options  *value.Dict `arg:"**"`
}

func (f *buildRuleFunc) Read(context.Context, *hostfunc.Env) (value.Value, error) {
	id, err := f.dialect.table(f.Family, f.Table)
	if err != nil {
		return nil, err
	}
	if f.Full && (f.Chain == "" || f.Command == "") {
		return nil, arguments.Invalid("full", "it needs chain and command")
	}
	options := f.Options.Copy()
	options.Delete("name")
	options.Delete("save")
	words, err := f.dialect.words(id, options)
	if f.isNFT() {
		head := []string{id.Program, f.Command, "rule", id.Family, id.Name, f.Chain}
		if f.Position != "" {
			head = append(head, "position", f.Position)
		}
		return value.NewDict("result", true, "rule", f.join(head, words), "comment", "Successfully built rule"), err
	}
	for i, word := range words {
		if strings.ContainsAny(word, " \t\"'\\") || i > 0 && words[i-1] == "--comment" {
			words[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(word) + `"`
		}
	}
	return f.join([]string{id.Program, "--wait", "-t", id.Name, flagOf(f.Command), strings.TrimSpace(f.Chain + " " + f.Position)}, words), err
}

func (f *buildRuleFunc) join(head, words []string) string {
	if f.Full {
		words = slices.Concat(head, words)
	}
	return strings.Join(words, " ")
}
