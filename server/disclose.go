package server

import (
	"context"
	"runtime"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"kmaster/internal/api/inventory"
	"kmaster/internal/api/pki"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

// unpacking bounds the results that are held unpacked, whatever the number of readers.
var unpacking = make(chan struct{}, runtime.GOMAXPROCS(0))

// disclosure decides what one call's answers may say. Every answer passes through it, and it goes by the types of the
// messages within, so a handler has nothing to remember.
type disclosure struct {
	who principal
	job *pb.Job // the last that the call has sent, as it was sent
}

// isRoot reports whether the caller can run any program on any node, and so can read every file anyway.
func (d *disclosure) isRoot() bool {
	user := d.who.user.GetUser()
	return !fsm.IsLimited(user) && (user.GetRights().GetRole() == fsm.Operator || user.GetRights().GetRole() == fsm.Admin)
}

// filter returns an answer as the caller may have it. The answer itself may be shared with the store, and stays as it is.
func (d *disclosure) filter(ctx context.Context, answer any) (any, error) {
	message, ok := answer.(proto.Message)
	if !ok || d.who.Role != pki.User {
		return answer, nil
	}
	concerned := false
	eachMessage(message.ProtoReflect(), func(part proto.Message) { concerned = concerned || d.editOf(part) != nil })
	if !concerned {
		return answer, nil
	}
	select {
	case unpacking <- struct{}{}:
		defer func() { <-unpacking }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	message = proto.Clone(message)
	eachMessage(message.ProtoReflect(), func(part proto.Message) {
		if edit := d.editOf(part); edit != nil {
			edit()
		}
	})
	return message, nil
}

// editOf returns what must be done to a part of an answer, or nil.
func (d *disclosure) editOf(part proto.Message) func() {
	switch part := part.(type) {
	case *pb.Job:
		return func() { d.job = part }
	case *pb.Exec:
		return func() {
			part.SealedArgv = nil
			if !d.isRoot() {
				part.Argv = report.PublicArgv(part.Argv)
			}
		}
	case *pb.Progress:
		if d.job.GetSpec().GetApply() == nil { // the node names its command line, with any secret in it
			return func() { part.Running = strings.Join(d.job.GetSpec().GetExec().GetArgv(), " ") }
		}
	case *pb.ListNodesResponse:
		if part.LastResult != nil { // an export is for passing on, whoever makes it
			return func() { rewrite(part.LastResult, exported) }
		}
	}
	if d.isRoot() {
		return nil
	}
	switch part := part.(type) {
	case *pb.Result:
		return func() { rewrite(part, d.public) }
	case *pb.Repair:
		return func() {
			for i, failure := range part.Failures {
				if subject, comment, found := strings.Cut(failure, ": "); found {
					part.Failures[i] = subject + ": " + report.CountLines(comment)
				}
			}
		}
	case *pb.AuditEntry:
		if part.Action == "exec" {
			return func() { part.Detail = report.PublicArgv([]string{part.Detail})[0] }
		}
	}
	return nil
}

func (d *disclosure) public(node report.Node) report.Node {
	if d.job.GetSpec().GetExec() != nil {
		for i := range node.States {
			node.States[i].PrivateChanges, node.States[i].PrivateComment = true, true
		}
	}
	node.Calls = inventory.HideArguments(node.Calls)
	return node.Public()
}

func exported(node report.Node) report.Node {
	return report.Node{Calls: inventory.HideArguments(node.Calls)}
}

// rewrite replaces a result's detail. Nothing is passed on that this master cannot read.
func rewrite(result *pb.Result, change func(report.Node) report.Node) {
	if len(result.GetDetail()) > 0 {
		result.Detail = wire.EncodeResult(change(wire.DecodeResult(result))).Detail
	}
}

// eachMessage visits a message, and then all that are within it.
func eachMessage(message protoreflect.Message, visit func(proto.Message)) {
	if !message.IsValid() {
		return
	}
	visit(message.Interface())
	message.Range(func(field protoreflect.FieldDescriptor, held protoreflect.Value) bool {
		switch {
		case field.IsMap() && field.MapValue().Message() != nil:
			held.Map().Range(func(_ protoreflect.MapKey, item protoreflect.Value) bool {
				eachMessage(item.Message(), visit)
				return true
			})
		case field.IsMap() || field.Message() == nil:
		case field.IsList():
			for i := range held.List().Len() {
				eachMessage(held.List().Get(i).Message(), visit)
			}
		default:
			eachMessage(held.Message(), visit)
		}
		return true
	})
}
