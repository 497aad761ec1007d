package api

import (
	"context"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"kmaster/internal/api/inventory"
	"kmaster/internal/api/report"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/work"
)

func discloseUnary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	response, err := handler(ctx, request)
	if user := auth.User(ctx); user != nil && err == nil {
		return (&disclosure{root: auth.IsRoot(user)}).filter(ctx, response)
	}
	return response, err
}

func discloseStream(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	if user := auth.User(stream.Context()); user != nil {
		stream = &filteredStream{stream, disclosure{root: auth.IsRoot(user)}}
	}
	return handler(service, stream)
}

type filteredStream struct {
	grpc.ServerStream
	disclosure
}

func (s *filteredStream) SendMsg(message any) error {
	message, err := s.filter(s.Context(), message)
	if err != nil {
		return err
	}
	return s.ServerStream.SendMsg(message)
}

// disclosure decides what the answers to one call of a user may say. Every answer passes through it, and it goes by
// the types of the messages within, so a handler has nothing to remember. A job's kind says what is private in that job.
type disclosure struct {
	root bool        // see auth.IsRoot
	spec *pb.JobSpec // the last that the call has sent, as it was sent
}

// filter returns an answer as the caller may have it. The answer itself may be shared with the store, and stays as it is.
func (d *disclosure) filter(ctx context.Context, answer any) (any, error) {
	message, ok := answer.(proto.Message)
	if !ok {
		return answer, nil
	}
	needsEdit := false
	eachMessage(message.ProtoReflect(), func(part proto.Message) { needsEdit = needsEdit || d.editOf(ctx, part) != nil })
	if !needsEdit {
		return answer, nil
	}
	message = proto.Clone(message)
	eachMessage(message.ProtoReflect(), func(part proto.Message) {
		if edit := d.editOf(ctx, part); edit != nil {
			edit()
		}
	})
	return message, ctx.Err() // after which a result may lack its detail
}

// editOf returns what must be done to a part of an answer, or nil.
func (d *disclosure) editOf(ctx context.Context, part proto.Message) func() {
	switch part := part.(type) {
	case *pb.JobSpec:
		return func() {
			work.KindOf(part).RedactSpec(part, d.root)
			d.spec = part
		}
	case *pb.Progress:
		return func() { part.Running = work.KindOf(d.spec).RedactProgress(d.spec, part.Running) }
	case *pb.ListNodesResponse:
		if part.LastResult != nil { // an export is for passing on, whoever makes it
			return func() { work.RewriteDetail(ctx, part.LastResult, exported) }
		}
	}
	if d.root {
		return nil
	}
	switch part := part.(type) {
	case *pb.Result:
		return func() { work.RewriteDetail(ctx, part, d.public) }
	case *pb.Repair:
		return func() {
			for i, failure := range part.Failures {
				if subject, comment, found := strings.Cut(failure, ": "); found {
					part.Failures[i] = subject + ": " + report.CountLines(comment)
				}
			}
		}
	case *pb.AuditEntry:
		if kind, isJob := work.Named(part.Action); isJob {
			return func() { part.Detail = kind.RedactAudit(part.Detail) }
		}
	}
	return nil
}

func (d *disclosure) public(node report.Node) report.Node {
	work.KindOf(d.spec).MarkPrivate(&node)
	node.Calls = inventory.HideArguments(node.Calls)
	return node.Public()
}

func exported(node report.Node) report.Node {
	return report.Node{Calls: inventory.HideArguments(node.Calls)}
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
