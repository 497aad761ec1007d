package fsm

import (
	"kmaster/internal/api/setkeys"
)

// judge says why a user's apply has failed although each of its nodes succeeded, or returns "".
func (d *data) judge(j *job) string {
	apply := j.record.Spec.GetApply()
	if d.version < 2 || apply == nil || j.isChore() || j.succeeded() < len(j.tasks) {
		return ""
	}
	nodes := sortedKeys(j.tasks) // so that every master picks the same suggestion
	anyState, unread := false, j.tasks[nodes[0]].UnreadSetKeys
	for _, node := range nodes {
		task := j.tasks[node]
		anyState = anyState || task.Counts.GetTotal() > 0
		unread = setkeys.Common(unread, task.UnreadSetKeys)
	}
	switch {
	case !anyState && !apply.AllowNoStates && !apply.GoesBack:
		return "no targeted node was given any state: check the top file's targets and the SLS files, or pass --allow-no-states"
	case len(unread) > 0:
		return setkeys.Explain("no targeted node", unread)
	}
	return ""
}
