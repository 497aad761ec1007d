package fsm

import (
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

var pingKind = &kind{
	matches:          func(spec *pb.JobSpec) bool { return spec.GetPing() != nil },
	effect:           answersOnly,
	rank:             rankPing,
	action:           "ping",
	describe:         func(*data, *storepb.Job, *pb.AuditEntry) {},
	checkLimitedUser: func(*data, *pb.User, *storepb.Job) error { return nil },
	hooks:            noHooks{},
}
