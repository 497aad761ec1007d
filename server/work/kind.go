// Package work turns a user's request into a job, and a node's claim into what that node is to do.
//
// submit.go and claim.go are the same for every job: targets, stages and rollouts. What differs by kind of work is a
// Kind, with one file for each: apply.go, call.go, copy.go, exec.go and ping.go. A new kind is one more file, and a line in kinds.
package work

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// kinds has each kind under the name of its field in JobSpec.work, which is its action in the audit log too.
var kinds = map[string]Kind{
	"apply": apply{},
	"call":  call{},
	"copy":  copyFile{},
	"exec":  exec{},
	"ping":  ping{},
}

// Kind is all that differs between kinds of work, in the order of a job's life. A kind embeds defaults.
// What a limited operator may ask for at all is in fsm.State.CheckWork, since the state machine checks it again.
type Kind interface {
	// validate refuses a spec that is wrong whatever its nodes are.
	validate(spec *pb.JobSpec) error
	// begin fills in a draft before its target is resolved.
	begin(ctx context.Context, j *Jobs, d *Draft, request Request) error
	// checkRights refuses what the caller may not do on the nodes that the target matches.
	checkRights(ctx context.Context, j *Jobs, job *storepb.Job, matched []*storepb.Node) error
	// prepare completes a job for the nodes that it will run on, or refuses it.
	prepare(ctx context.Context, j *Jobs, job *storepb.Job, nodes []*storepb.Node) error
	// seal takes secrets out of a job that is about to be stored. A preview does without it.
	seal(ctx context.Context, j *Jobs, job *storepb.Job, nodes []*storepb.Node) error
	// isRepeat reports whether a stored spec was made from the one that is asked for.
	isRepeat(j *Jobs, stored, asked *pb.JobSpec) bool

	// assign returns what a node that claims the job is to do.
	assign(ctx context.Context, j *Jobs, job *storepb.Job, node *storepb.Node) (*pb.ClaimResponse, error)
	// accept returns a node's well-formed result as it is to be stored.
	accept(ctx context.Context, j *Jobs, job *storepb.Job, node string, result *pb.Result) *pb.Result

	// RedactSpec removes from a stored spec what no user may see and, unless root is set, its private text.
	RedactSpec(spec *pb.JobSpec, root bool)
	// RedactProgress returns what users are shown of what a node says that it is running. The spec is redacted already.
	RedactProgress(spec *pb.JobSpec, running string) string
	// RedactAudit returns the detail of the job's audit entry for a user who is not root.
	RedactAudit(detail string) string
	// MarkPrivate marks what is private in a result, whatever the node has marked.
	MarkPrivate(node *report.Node)
}

var workField = (*pb.JobSpec)(nil).ProtoReflect().Descriptor().Oneofs().ByName("work")

// KindOf returns the kind of a job's work. For a spec with none, that is one which fails validation.
func KindOf(spec *pb.JobSpec) Kind {
	if field := spec.ProtoReflect().WhichOneof(workField); field != nil {
		if kind, known := Named(string(field.Name())); known {
			return kind
		}
	}
	return noWork{}
}

// Named returns the kind that an action in the audit log stands for, if any.
func Named(name string) (Kind, bool) {
	kind, known := kinds[name]
	return kind, known
}

// defaults is a kind that is stored as it is asked for, and has no private text.
type defaults struct{}

func (defaults) validate(*pb.JobSpec) error                                              { return nil }
func (defaults) begin(context.Context, *Jobs, *Draft, Request) error                     { return nil }
func (defaults) checkRights(context.Context, *Jobs, *storepb.Job, []*storepb.Node) error { return nil }
func (defaults) prepare(context.Context, *Jobs, *storepb.Job, []*storepb.Node) error     { return nil }
func (defaults) seal(context.Context, *Jobs, *storepb.Job, []*storepb.Node) error        { return nil }
func (defaults) isRepeat(_ *Jobs, stored, asked *pb.JobSpec) bool                        { return proto.Equal(stored, asked) }

func (defaults) assign(context.Context, *Jobs, *storepb.Job, *storepb.Node) (*pb.ClaimResponse, error) {
	return nil, errNoWork
}

func (defaults) accept(_ context.Context, _ *Jobs, _ *storepb.Job, _ string, result *pb.Result) *pb.Result {
	return result
}

func (defaults) RedactSpec(*pb.JobSpec, bool)              {}
func (defaults) RedactProgress(*pb.JobSpec, string) string { return "" }
func (defaults) RedactAudit(detail string) string          { return detail }
func (defaults) MarkPrivate(*report.Node)                  {}

var errNoWork = errors.New("the job has nothing to do")

type noWork struct{ defaults }

func (noWork) validate(*pb.JobSpec) error { return errNoWork }
