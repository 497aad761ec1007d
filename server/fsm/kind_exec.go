package fsm

import (
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

var execKind = &kind{
	matches:          func(spec *pb.JobSpec) bool { return spec.GetExec() != nil },
	effect:           runsCommands,
	rank:             rankChange,
	action:           "exec",
	describe:         describeExec,
	checkLimitedUser: refuseLimitedExec,
	hooks:            noHooks{},
}

// describeExec leaves out the program's arguments, which may hold secrets.
func describeExec(_ *data, job *storepb.Job, entry *pb.AuditEntry) {
	if argv := job.GetSpec().GetExec().GetArgv(); len(argv) > 0 {
		entry.Detail = argv[0]
	}
}

func refuseLimitedExec(_ *data, user *pb.User, _ *storepb.Job) error {
	return Refuse("%s is a limited operator, who may apply and ping but run no program: ask an unlimited user", user.Name)
}
