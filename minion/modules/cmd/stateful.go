package cmd

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/shell"
)

// stateful is the argument of that name.
type stateful struct {
	on   bool
	test string // what a dry run runs in place of the command
}

func (s *stateful) UnmarshalValue(v value.Value) error {
	if _, isList := value.AsSequence(v); !isList {
		if _, isMapping := v.(*value.Dict); !isMapping {
			var flag struct {
				On bool `arg:"on"`
			}
			_, err := arguments.Decode(&flag, value.NewDict("on", v))
			s.on = flag.On
			return errors.Unwrap(err)
		}
	}
	for _, item := range arguments.OneOrMany(v) {
		settings, _ := item.(*value.Dict)
		test, err := arguments.Scalar(settings.Get("test_name"))
		if err != nil || settings.Len() != 1 || s.on {
			return errors.New("want True, or a list that holds only test_name: COMMAND")
		}
		s.on, s.test = true, test
	}
	return nil
}

// readSelfReport takes from a stateful command's output whether it changed anything.
func readSelfReport(stdout string, outcome *host.Outcome) error {
	said, rest, err := parseSelfReport(stdout)
	if err != nil {
		return err
	}
	if comment, ok := said["comment"]; ok {
		outcome.Comment = fmt.Sprint(comment)
		delete(said, "comment")
	}
	changed := strings.ToLower(fmt.Sprint(said["changed"]))
	switch {
	case said["changed"] == nil || slices.Contains([]string{"no", "false", "0"}, changed):
		outcome.Unchanged, outcome.Changes = true, nil
		return nil
	case !slices.Contains([]string{"yes", "true", "1"}, changed):
		return errors.New("stateful: changed must be yes or no")
	}
	outcome.Changes["stdout"] = rest
	for key, v := range said {
		if _, taken := outcome.Changes[key]; !taken {
			outcome.Changes[key] = v
		}
	}
	return nil
}

// parseSelfReport returns what the output says, and the part of it that came before that.
func parseSelfReport(stdout string) (said map[string]any, rest string, err error) {
	if json.Unmarshal([]byte(stdout), &said) == nil {
		return said, "", nil
	}
	stdout = strings.TrimRight(stdout, " \t\r\n")
	last := strings.LastIndexByte(stdout, '\n')
	words, err := shell.Split(stdout[last+1:])
	if err != nil || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(word, "=") }) {
		return nil, "", errors.New("stateful: the output must be a JSON object, or end with a line of NAME=VALUE pairs")
	}
	said = map[string]any{}
	for _, word := range words {
		key, text, _ := strings.Cut(word, "=")
		said[key] = text
	}
	return said, stdout[:max(last, 0)], nil
}
