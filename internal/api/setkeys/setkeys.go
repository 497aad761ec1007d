// Package setkeys finds the keys of --set that nothing has or reads, which are likely to be misspelt.
package setkeys

import (
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
)

// APIServer is the key from which a master takes the address for a kubeconfig.
const APIServer = "kubernetes:api_server"

// masterReads tells the keys that a master reads outside any apply.
func masterReads(key string) bool {
	return key == APIServer || strings.HasPrefix(key+":", "mine_functions:")
}

// New returns those keys of some --set values that a pillar lacks.
func New(pillar *value.Dict, set []string) (keys []string) {
	for _, assignment := range set {
		path, _, _ := strings.Cut(assignment, "=")
		words := strings.Split(path, ":")
		for i := range words {
			words[i] = strings.TrimSpace(words[i])
		}
		key := strings.Join(words, ":")
		if len(follow(pillar, words)) < len(words) && !masterReads(key) && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// step is an entry on the way to a key.
type step struct {
	parent     *value.Dict
	key, value value.Value
}

// follow goes as far along a path as the pillar does. It reads nothing.
func follow(dict *value.Dict, words []string) (steps []step) {
	for _, word := range words {
		var found *step
		spelled := codec.YAMLScalar(word)
		for key, v := range dict.Inspect() {
			if key == word || found == nil && value.Equal(key, spelled) {
				found = &step{dict, key, v}
			}
		}
		if found == nil {
			break
		}
		steps = append(steps, *found)
		dict, _ = found.value.(*value.Dict)
	}
	return steps
}

// Watch follows the reads of some keys. A nil Watch has none.
type Watch struct {
	pillar *value.Dict
	keys   []string
	marks  [][]*value.Mark // for each key, one for each word
}

// Start watches keys of a pillar, and of all copies that are made of it from now on.
func Start(pillar *value.Dict, keys []string) *Watch {
	if len(keys) == 0 {
		return nil
	}
	w := &Watch{pillar: pillar, keys: keys, marks: make([][]*value.Mark, len(keys))}
	for i, key := range keys {
		for _, step := range follow(pillar, strings.Split(key, ":")) {
			w.marks[i] = append(w.marks[i], step.parent.Mark(step.key))
		}
	}
	return w
}

// Unread returns the keys that nothing has read so far.
func (w *Watch) Unread() (keys []string) {
	if w == nil {
		return nil
	}
	for i, key := range w.keys {
		// A key is gone if a later --set has replaced its parent.
		if last := strings.Count(key, ":"); last >= len(w.marks[i]) || !w.marks[i][last].Read() {
			keys = append(keys, key)
		}
	}
	return keys
}

// Findings returns each key that a run has not read, with "=" and a suggestion if there is one. It returns none for
// a run that may not have come to all its templates.
func (w *Watch) Findings(node report.Node) (findings []string) {
	if w == nil || node.Status != report.NodeOK && node.Status != report.NodeChanged ||
		slices.ContainsFunc(node.States, func(state report.State) bool { return state.Status == report.Unknown }) {
		return nil
	}
	for _, key := range w.Unread() {
		if meant := w.suggest(key); meant != "" {
			key += "=" + meant
		}
		findings = append(findings, key)
	}
	return findings
}

// Common returns those of some findings whose keys are also among others, with a suggestion if either has one.
func Common(findings, others []string) (common []string) {
	for _, finding := range findings {
		key, meant, _ := strings.Cut(finding, "=")
		at := slices.IndexFunc(others, func(other string) bool { return other == key || strings.HasPrefix(other, key+"=") })
		switch {
		case at < 0:
		case meant == "":
			common = append(common, others[at])
		default:
			common = append(common, finding)
		}
	}
	return common
}

// Explain words findings for a user. Their subject is "no targeted node", say.
func Explain(subject string, findings []string) string {
	const most = 10
	var parts []string
	for _, finding := range findings[:min(len(findings), most)] {
		key, meant, _ := strings.Cut(finding, "=")
		part := fmt.Sprintf("%.200q", key)
		if meant != "" {
			part += fmt.Sprintf(" (did you mean %.200q?)", meant)
		}
		parts = append(parts, part)
	}
	if len(findings) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(findings)-most))
	}
	return fmt.Sprintf("%s has or reads the --set key %s: check its spelling, or leave it out", subject, strings.Join(parts, ", "))
}
