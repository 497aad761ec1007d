package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"

	"kmaster/internal/pki"
	"kmaster/internal/wire"
	pb "kmaster/proto/kmaster/v1"
)

// methods lists every method of the API, with its service.
func methods() map[string]protoreflect.Name {
	all := map[string]protoreflect.Name{}
	for file := range func(yield func(protoreflect.FileDescriptor) bool) {
		protoregistry.GlobalFiles.RangeFilesByPackage("kmaster.v1", yield)
	} {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				all[fmt.Sprintf("/%s/%s", service.FullName(), service.Methods().Get(j).Name())] = service.Name()
			}
		}
	}
	return all
}

// callEmpty calls a method of any shape with one empty message.
func (f *fixture) callEmpty(conn *wire.Conn, method string) codes.Code {
	stream, err := conn.NewStream(f.ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
	if err == nil {
		_ = errors.Join(stream.SendMsg(&emptypb.Empty{}), stream.CloseSend()) // RecvMsg has the status
	}
	for err == nil {
		err = stream.RecvMsg(&emptypb.Empty{})
	}
	if errors.Is(err, io.EOF) {
		return codes.OK
	}
	return status.Code(err)
}

func TestEveryMethodAsEveryKindOfCaller(t *testing.T) {
	f := newFixture(t)
	removed := f.enrol("removed")
	must(f.operator.RemoveNode(f.ctx, &pb.RemoveNodeRequest{Id: "removed", Request: pki.NewID()}))
	callers := []struct {
		name    string
		conn    *wire.Conn
		service protoreflect.Name // which it may call, besides enrolment
		refusal codes.Code
	}{
		{"no certificate", f.dial(), "", codes.Unauthenticated},
		{"a minion named admin", f.dial(f.enrol("admin")), "MinionService", codes.PermissionDenied},
		{"a removed minion", f.dial(removed), "", codes.Unauthenticated},
		{"a minion's name with another key", f.dial(issue(f.authority, pki.Minion, "admin")), "", codes.Unauthenticated},
		{"an admin", f.dial(f.admin()), "OperatorService", codes.PermissionDenied},
		{"a master", f.dial(issue(f.authority, pki.Master, "m")), "", codes.PermissionDenied},
		{"the role anyone", f.dial(issue(f.authority, "anyone", "x")), "", codes.PermissionDenied},
	}
	if len(methods()) == 0 {
		t.Fatal("no methods were found")
	}
	for method, service := range methods() {
		for _, caller := range callers {
			got := f.callEmpty(caller.conn, method)
			if service == "EnrolmentService" || service == caller.service {
				if got != codes.OK && got != codes.FailedPrecondition {
					t.Errorf("%s by %s: %s, want it served", method, caller.name, got)
				}
			} else if got != caller.refusal {
				t.Errorf("%s by %s: %s, want %s", method, caller.name, got, caller.refusal)
			}
		}
	}
	_, err := f.authorize(f.ctx, "/kmaster.v1.OperatorService/Unlisted")
	wantError(t, err, "nobody may call")
}

func TestBadHandshakesReachNoMethod(t *testing.T) {
	f := newFixture(t)
	wrongKey := f.admin()
	wrongKey.PrivateKey = must(pki.NewKey())
	old := f.tlsConfig(f.admin())
	old.MinVersion, old.MaxVersion = tls.VersionTLS12, tls.VersionTLS12
	for name, config := range map[string]*tls.Config{
		"a foreign CA":  f.tlsConfig(issue(must(pki.NewAuthority()), pki.User, "admin")),
		"the wrong key": f.tlsConfig(wrongKey),
		"TLS 1.2":       old,
	} {
		conn := must(wire.Dial([]string{f.Address()}, config, wire.MaxRedial))
		if got := f.callEmpty(conn, pb.OperatorService_ListTokens_FullMethodName); got != codes.Unavailable {
			t.Errorf("with %s: %s", name, got)
		}
		conn.Close()
	}
}

func TestAnotherProtocolIsRefused(t *testing.T) {
	f := newFixture(t)
	config := f.tlsConfig(f.admin())
	conn := must(grpc.NewClient("passthrough:///"+f.Address(), grpc.WithTransportCredentials(credentials.NewTLS(config))))
	defer conn.Close()
	_, err := pb.NewOperatorServiceClient(conn).ListTokens(metadata.AppendToOutgoingContext(f.ctx, wire.ProtocolHeader, "2"), &pb.ListTokensRequest{})
	wantError(t, err, "the master speaks protocol 1 and the caller [2]")
}
