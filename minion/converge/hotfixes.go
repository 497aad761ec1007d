package converge

import (
	"google.golang.org/protobuf/proto"

	"kmaster/minion/host"
	"kmaster/minion/hotfix"
	"kmaster/minion/store/journal"
)

func (job Job) hotfixRun(log *journal.Journal, machine *host.Host) *hotfix.Run {
	run := &hotfix.Run{Journal: log, Host: machine, Policy: job.policy, WholeTop: job.WholeTop, Undoable: job.Undoable != ""}
	if !job.Mode.IsDry() {
		run.Origin = job.Origin
	}
	if run.Local {
		run.Job = job.Undoable
	}
	return run
}

// policy encodes what a certificate under a policy would say.
func (job Job) policy(name string) []byte {
	if job.Authority == nil {
		return nil
	}
	granted := job.Authority.Entitlements().GetCertificates()[name]
	terms, _ := proto.MarshalOptions{Deterministic: true}.Marshal(granted.GetTerms()) // it came as a message
	return append(terms, granted.GetCa()...)
}
