package api_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/emptypb"

	"kmaster/internal/api/pki"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

// garbler fills messages with odd values, and with IDs that exist so that a request gets past the first check.
type garbler struct {
	*rand.Rand
	job string
}

func (g garbler) fill(message protoreflect.Message, depth int) protoreflect.Message {
	fields := message.Descriptor().Fields()
	for i := range fields.Len() {
		switch field := fields.Get(i); {
		case field.Name() == "job" && field.Kind() == protoreflect.StringKind && g.IntN(4) > 0:
			message.Set(field, protoreflect.ValueOf(g.job))
		case g.IntN(4) == 0, field.IsMap(), field.Message() != nil && depth == 0:
		case field.IsList():
			list := message.Mutable(field).List()
			list.Append(g.value(field, list.NewElement(), depth))
		default:
			message.Set(field, g.value(field, message.NewField(field), depth))
		}
	}
	return message
}

func (g garbler) value(field protoreflect.FieldDescriptor, zero protoreflect.Value, depth int) protoreflect.Value {
	texts := []string{"a", "*", "../seal.key", "/etc/passwd", "-rf", "a\x00\n", "{{ 1 }}", "E@(", strings.Repeat("a", 64), strings.Repeat("(", 3000), g.job, pki.NewID()}
	text, number := texts[g.IntN(len(texts))], []int64{-1, 1, 1<<31 - 1, 1 << 62}[g.IntN(4)]
	switch zero.Interface().(type) {
	case protoreflect.Message:
		return protoreflect.ValueOf(g.fill(dynamicpb.NewMessage(field.Message()), depth-1))
	case string:
		return protoreflect.ValueOf(text)
	case []byte:
		return protoreflect.ValueOf([]byte(text))
	case bool:
		return protoreflect.ValueOf(true)
	case int32:
		return protoreflect.ValueOf(int32(number))
	case uint32:
		return protoreflect.ValueOf(uint32(number))
	case int64:
		return protoreflect.ValueOf(number)
	case uint64:
		return protoreflect.ValueOf(uint64(number))
	}
	return zero
}

func TestMalformedRequestsLeaveTheMasterServing(t *testing.T) {
	t.Parallel()
	f := mastertest.New(t)
	f.Ctx = t.Context() // hundreds of calls may outlast the usual limit
	g := garbler{Rand: rand.New(rand.NewPCG(6, 6))}
	admin := f.Dial(f.Admin())
	for _, method := range slices.Sorted(slices.Values(mastertest.Methods())) {
		if !strings.HasPrefix(method, "/kmaster.") {
			continue
		}
		conn, node := admin, "n"+pki.NewID()
		if strings.Contains(method, "MinionService/") {
			conn, g.job = f.Dial(f.Enrol(node)), f.SubmitApply(node, "a: 1")
			must.Get(pb.NewMinionServiceClient(conn).Claim(f.Ctx, &pb.ClaimRequest{Job: g.job}))
		}
		found := must.Get(protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(strings.ReplaceAll(method[1:], "/", "."))))
		for range 15 {
			request := g.fill(dynamicpb.NewMessage(found.(protoreflect.MethodDescriptor).Input()), 4).Interface()
			ctx, cancel := context.WithTimeout(f.Ctx, time.Minute)
			stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
			if err == nil {
				_ = errors.Join(stream.SendMsg(request), stream.CloseSend()) // RecvMsg has the status
				err = stream.RecvMsg(&emptypb.Empty{})
			}
			cancel()
			if code := status.Code(err); code == codes.Internal || code == codes.DeadlineExceeded {
				t.Errorf("%s with %.600v: %v", method, request, err)
			}
		}
	}
	api := f.Minion("last")
	if must.Get(api.Claim(f.Ctx, &pb.ClaimRequest{Job: f.SubmitApply("last", "a: 1")})).Work == nil {
		t.Error("an honest node got no work")
	}
}
