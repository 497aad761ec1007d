package auth_test

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

// callEmpty calls a method of any shape with one empty message, and reads the first answer.
func callEmpty(f *mastertest.Master, conn *wire.Conn, method string) codes.Code {
	ctx, cancel := context.WithCancel(f.Ctx)
	defer cancel()
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
	if err == nil {
		_ = errors.Join(stream.SendMsg(&emptypb.Empty{}), stream.CloseSend()) // RecvMsg has the status
		err = stream.RecvMsg(&emptypb.Empty{})
	}
	if errors.Is(err, io.EOF) {
		return codes.OK
	}
	return status.Code(err)
}

// whoIsServed is written from the manual, not from the rules.
func whoIsServed() map[string][]string {
	served := map[string][]string{}
	for kinds, names := range map[string]string{
		"everyone": "Health/Check Health/List Health/Watch EnrolmentService/Enrol JoinService/Join",
		"minion": `MineService/ChangeMine MineService/FetchMinePillar
			MinionService/Attach MinionService/Claim MinionService/FetchBlobs MinionService/QueryMine MinionService/Report
			MinionService/Certify MinionService/FetchCA MinionService/FetchSharedKey MinionService/AnnounceReboot EventService/SendEvent
			CopyService/Transfer MinionService/JobHasNodes`,
		"master": `PeerService/Raft PeerService/Greet PeerService/Propose PeerService/ReadIndex PeerService/Term
			ReplicaService/Lacks ReplicaService/Put ReplicaService/Get PresenceService/Exchange PresenceService/AskGrains DriftService/ShareDrift
			CopyService/Relay SealService/AddSealKey SealService/DropSealKeys`,
		"minion expired-minion viewer limited operator admin": "EnrolmentService/Renew EnrolmentService/Reissue",
		"viewer limited operator admin": `UserService/WhoAmI EnrolmentService/ConfirmReissue MastersService/ListMasters OperatorService/GetSecretKey
			OperatorService/ListRevisions OperatorService/ListJobs OperatorService/ListNodes DriftService/ListDrift EventService/ListEvents
			TriggerService/ListTriggers OperatorService/ShowWorkflow OperatorService/WatchWorkflow`,
		// A limited operator is refused for the empty message, which names no job, node or revision of theirs.
		"viewer operator admin": "UserService/Audit OperatorService/ShowJob OperatorService/WatchJob OperatorService/GetNode KeyService/ListKeys KeyService/ShowRotation",
		"operator admin": `OperatorService/UploadBlobs OperatorService/CreateRevision OperatorService/SteerJob OperatorService/ChooseRollback TriggerService/ResumeTrigger CopyService/Serve
			KeyService/PreviewRotation KeyService/RotateKeys SecretService/ReencryptSecrets SecretService/FinishReencrypting`,
		"limited operator admin": "OperatorService/MissingBlobs OperatorService/PreviewTarget OperatorService/SubmitJob OperatorService/PreviewWorkflow OperatorService/SubmitWorkflow",
		"admin": `KeyService/ImportPGPKey KeyService/RemovePGPKey
			UserService/AddUser UserService/ListUsers UserService/SetUser UserService/ExtendUser UserService/RemoveUser
			OperatorService/SetNode OperatorService/RemoveNode OperatorService/CertifyAdmin OperatorService/CreateToken
			OperatorService/ListTokens OperatorService/RevokeToken MastersService/RemoveMaster BackupService/Backup OperatorService/PlanRemoval`,
	} {
		for name := range strings.FieldsSeq(names) {
			served[name] = strings.Fields(kinds)
		}
	}
	return served
}

func TestEveryMethodAsEveryKindOfCaller(t *testing.T) {
	t.Parallel()
	f := mastertest.New(t)
	goneNode, goneUser := f.Enrol("gone"), f.AddUser("gone", "admin", "")
	must.Get(f.Operator.RemoveNode(f.Ctx, &pb.RemoveNodeRequest{Id: "gone", Request: pki.NewID()}))
	must.Get(f.Users().RemoveUser(f.Ctx, &pb.RemoveUserRequest{Name: "gone", Request: pki.NewID()}))
	master := mastertest.Issue(f.Authority, pki.Master, f.Store.ID)
	callers := map[string]struct {
		cert    tls.Certificate
		refusal codes.Code
	}{
		"minion":   {f.Enrol("admin"), codes.PermissionDenied},
		"master":   {master, codes.PermissionDenied},
		"viewer":   {f.AddUser("v", "viewer", ""), codes.PermissionDenied},
		"limited":  {f.AddUser("l", "operator", "role:web"), codes.PermissionDenied},
		"operator": {f.AddUser("o", "operator", ""), codes.PermissionDenied},
		"admin":    {f.AddUser("a", "admin", ""), codes.PermissionDenied},

		"foreign":                  {mastertest.Issue(must.Get(pki.NewAuthority()), pki.User, "admin"), codes.Unavailable},
		"no certificate":           {tls.Certificate{}, codes.Unauthenticated},
		"removed minion":           {goneNode, codes.Unauthenticated},
		"removed user":             {goneUser, codes.Unauthenticated},
		"master that is no member": {mastertest.Issue(f.Authority, pki.Master, "m"), codes.Unauthenticated},
		"minion with another key":  {mastertest.Issue(f.Authority, pki.Minion, "admin"), codes.Unauthenticated},
		"user with another key":    {mastertest.Issue(f.Authority, pki.User, "a"), codes.Unauthenticated},
		"admin with another key":   {mastertest.Issue(f.Authority, pki.User, "admin"), codes.Unauthenticated},
		"unknown kind":             {mastertest.Issue(f.Authority, "admin", "admin"), codes.Unauthenticated},
		"expired admin":            {f.Expire(f.Admin()), codes.Unauthenticated},
		"expired removed minion":   {f.Expire(goneNode), codes.Unauthenticated},
		"expired-minion":           {f.Expire(f.Enrol("late")), codes.Unavailable},
	}
	served := whoIsServed()
	if len(mastertest.Methods()) != len(served) || auth.RuleCount() != len(served) {
		t.Errorf("there are %d methods, %d rules and %d expectations", len(mastertest.Methods()), auth.RuleCount(), len(served))
	}
	for kind, caller := range callers {
		conn := f.Dial(caller.cert)
		for _, method := range mastertest.Methods() {
			kinds, listed := served[method[strings.LastIndex(method, ".")+1:]]
			if !listed {
				t.Fatalf("nothing says who may call %s", method)
			}
			if kind == "foreign" || strings.HasPrefix(kind, "expired") { // the master hangs up on these, and a redial would back off
				conn.Close()
				conn = f.Dial(caller.cert)
			}
			got := callEmpty(f, conn, method)
			if kind != "foreign" && (kinds[0] == "everyone" || slices.Contains(kinds, kind)) {
				if got != codes.OK && got != codes.FailedPrecondition {
					t.Errorf("%s by %s: %s, want it served", method, kind, got)
				}
			} else if got != caller.refusal {
				t.Errorf("%s by %s: %s, want %s", method, kind, got, caller.refusal)
			}
		}
	}
	_, err := f.Guard.Call(f.Ctx, nil, &grpc.UnaryServerInfo{FullMethod: "/kmaster.v1.OperatorService/Unlisted"}, nil)
	must.FailWith(t, err, "nobody may call")
}

func TestBadHandshakesReachNoMethod(t *testing.T) {
	f := mastertest.New(t)
	wrongKey := f.Admin()
	wrongKey.PrivateKey = must.Get(pki.NewKey())
	old := f.TLSConfig(f.Admin())
	old.MinVersion, old.MaxVersion = tls.VersionTLS12, tls.VersionTLS12
	for name, config := range map[string]*tls.Config{
		"a foreign CA":  f.TLSConfig(mastertest.Issue(must.Get(pki.NewAuthority()), pki.User, "admin")),
		"the wrong key": f.TLSConfig(wrongKey),
		"TLS 1.2":       old,
	} {
		conn := must.Get(wire.Dial([]string{f.Address()}, config, wire.MaxRedial))
		if got := callEmpty(f, conn, pb.OperatorService_ListTokens_FullMethodName); got != codes.Unavailable {
			t.Errorf("with %s: %s", name, got)
		}
		conn.Close()
	}
}

func TestAnotherProtocolIsRefused(t *testing.T) {
	f := mastertest.New(t)
	config := f.TLSConfig(f.Admin())
	conn := must.Get(grpc.NewClient("passthrough:///"+f.Address(), grpc.WithTransportCredentials(credentials.NewTLS(config))))
	defer conn.Close()
	list := func(ctx context.Context) error {
		_, err := pb.NewOperatorServiceClient(conn).ListTokens(ctx, &pb.ListTokensRequest{})
		return err
	}
	speaking := func(protocols string) context.Context {
		return metadata.AppendToOutgoingContext(f.Ctx, wire.ProtocolHeader, protocols)
	}
	must.FailWith(t, list(speaking("3-4")), "the master speaks protocol 1-2, and this program speaks 3-4: upgrade the master")
	must.FailWith(t, list(speaking("0")), "the master speaks protocol 1-2, and this program speaks 0: upgrade this program")
	must.FailWith(t, list(f.Ctx), "send the header `kmaster-protocol: 2`")
	if err := list(speaking("1-3")); err != nil {
		t.Errorf("a newer caller that still speaks protocol 1: %v", err)
	}
}
