package work

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// exec runs a program. The master masks secrets in its arguments and its result before it stores them. So a node is
// sent none for the purpose, and the result of any release of the minion is masked.
type exec struct{ defaults }

func (exec) validate(spec *pb.JobSpec) error {
	asked := spec.GetExec()
	if len(asked.GetArgv()) == 0 || asked.Argv[0] == "" {
		return errors.New("no program is given")
	}
	return checkDuration(asked.Timeout)
}

// seal keeps the secrets of the job's nodes out of its stored arguments.
func (exec) seal(ctx context.Context, j *Jobs, job *storepb.Job, nodes []*storepb.Node) error {
	stored, err := j.Assigner.SealExec(job.Spec.GetExec(), j.Assigner.SecretMask(ctx, nodes...))
	job.Spec.Work = &pb.JobSpec_Exec{Exec: stored}
	return err
}

func (exec) isRepeat(j *Jobs, stored, asked *pb.JobSpec) bool {
	stored = proto.CloneOf(stored)
	if opened, err := j.Assigner.OpenExec(stored.GetExec()); err == nil {
		stored.Work = &pb.JobSpec_Exec{Exec: opened}
	}
	return proto.Equal(stored, asked)
}

func (exec) assign(_ context.Context, j *Jobs, job *storepb.Job, _ *storepb.Node) (*pb.ClaimResponse, error) {
	opened, err := j.Assigner.OpenExec(job.Spec.GetExec())
	return &pb.ClaimResponse{Work: &pb.ClaimResponse_Exec{Exec: opened}}, err
}

// accept masks the secrets of the node's pillar in its result.
func (exec) accept(ctx context.Context, j *Jobs, job *storepb.Job, id string, result *pb.Result) *pb.Result {
	ctx = context.WithoutCancel(ctx) // the result may be stored although its caller has gone
	mask := j.Assigner.SecretMask(ctx, j.Store.Node(id))
	RewriteDetail(ctx, result, func(node report.Node) report.Node {
		node.MapTexts(mask.Text)
		for i := range node.States { // the arguments may hold a secret of another of the job's nodes
			node.States[i].ID, node.States[i].Name = report.ExecID, commandLine(job.Spec)
		}
		return node
	})
	return result
}

func commandLine(spec *pb.JobSpec) string { return strings.Join(spec.GetExec().GetArgv(), " ") }

func (exec) RedactSpec(spec *pb.JobSpec, root bool) {
	stored := spec.GetExec()
	stored.SealedArgv = nil
	if !root {
		stored.Argv = report.PublicArgv(stored.Argv)
	}
}

// RedactProgress drops the node's own words, which are its command line with any secret in it.
func (exec) RedactProgress(spec *pb.JobSpec, _ string) string { return commandLine(spec) }

func (exec) RedactAudit(detail string) string { return report.PublicArgv([]string{detail})[0] }

func (exec) MarkPrivate(node *report.Node) {
	for i := range node.States {
		node.States[i].PrivateChanges, node.States[i].PrivateComment = true, true
	}
}
