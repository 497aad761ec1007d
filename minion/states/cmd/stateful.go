package cmd

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"kmaster/minion/host"
)

var assignment = regexp.MustCompile(`^\s*([^\s=]+)=(?:"([^"]*)"|'([^']*)'|(\S*))`)

// readSelfReport takes from a stateful command's output whether it changed anything.
func readSelfReport(stdout string, outcome *host.Outcome) error {
	said := map[string]any{}
	if json.Unmarshal([]byte(stdout), &said) != nil {
		for line := stdout[strings.LastIndexByte(stdout, '\n')+1:]; strings.TrimSpace(line) != ""; {
			match := assignment.FindStringSubmatch(line)
			if match == nil {
				return errors.New("stateful: the output must be a JSON object, or end with a line of NAME=VALUE pairs")
			}
			said[match[1]], line = match[2]+match[3]+match[4], line[len(match[0]):]
		}
	}
	if comment, ok := said["comment"]; ok {
		outcome.Comment = fmt.Sprint(comment)
	}
	changed := strings.ToLower(fmt.Sprint(said["changed"]))
	switch {
	case said["changed"] == nil || slices.Contains([]string{"no", "false", "0"}, changed):
		outcome.Unchanged, outcome.Changes = true, nil
	case !slices.Contains([]string{"yes", "true", "1"}, changed):
		return errors.New("stateful: changed must be yes or no")
	}
	return nil
}
