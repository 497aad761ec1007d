package fsm

import (
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// A copy from a node changes nothing there, but may take its keys. So its audit entry is kept as long as an exec's.
var (
	copyToNodeKind   = copyKind(true, runsCommands, "to ")
	copyFromNodeKind = copyKind(false, readsNode, "from ")
)

func copyKind(toNode bool, does effect, direction string) *kind {
	return &kind{
		matches: func(spec *pb.JobSpec) bool { return spec.GetCopy() != nil && spec.GetCopy().ToNode == toNode },
		effect:  does,
		rank:    rankChange,
		action:  "copy",
		describe: func(_ *data, job *storepb.Job, entry *pb.AuditEntry) {
			entry.Detail = direction + job.GetSpec().GetCopy().GetPath()
		},
		checkLimitedUser: refuseLimitedCopy,
		hooks:            noHooks{},
	}
}

func refuseLimitedCopy(_ *data, user *pb.User, _ *storepb.Job) error {
	return Refuse("%s is a limited operator, who may apply and ping but copy no file: ask an unlimited user", user.Name)
}
