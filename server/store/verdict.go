package store

import (
	"fmt"
	"slices"
	"strings"
)

// judge says why a user's apply has failed although each of its nodes succeeded, or returns "".
func (d *data) judge(j *job) string {
	apply := j.record.Spec.GetApply()
	if d.version < 2 || apply == nil || j.isChore() || j.succeeded() < len(j.tasks) {
		return ""
	}
	anyState, unread := false, slices.Clone(j.tasks[j.ended[0]].UnreadSetKeys)
	for _, task := range j.tasks {
		anyState = anyState || task.Counts.GetTotal() > 0
		unread = slices.DeleteFunc(unread, func(key string) bool { return !slices.Contains(task.UnreadSetKeys, key) })
	}
	switch {
	case !anyState && !apply.AllowNoStates && !apply.GoesBack:
		return "no targeted node was given any state: check the top file's targets and the SLS files, or pass --allow-no-states"
	case len(unread) > 0:
		return fmt.Sprintf("no targeted node has or reads the --set key %.200s: check its spelling", strings.Join(unread, ", "))
	}
	return ""
}
