package assign

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/revision"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
	"kmaster/server/keys"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

type files = map[string]string

// fixture is an Assigner with a real state, one revision, and the nodes db1, web1, web2 and web3, enrolled in that order.
type fixture struct {
	*Assigner
	t      *testing.T
	source *storepb.Desired
	now    time.Time
}

func newFixture(t *testing.T, states, pillar files) *fixture {
	blobs := must.Get(blob.Open(t.TempDir(), blob.Durability(false)))
	key := must.Get(keys.CreateSealKey(filepath.Join(t.TempDir(), "seal.key")))
	f := &fixture{Assigner: New(fsm.New(), blobs, key), t: t, now: time.Unix(1e9, 0)}
	f.commit(&storepb.Command{Change: &storepb.Command_RaiseVersion{RaiseVersion: &storepb.RaiseVersion{Version: fsm.Version}}})

	source := &tree.Tree{States: treetest.FromMap(states), Pillar: treetest.FromMap(pillar)}
	if settings, err := source.States.File("top.sls.yaml"); err == nil {
		source.TopYAML = &settings
	}
	packed := must.Get(revision.Pack(source))
	for _, file := range packed.Blobs {
		must.Get(blobs.Put(must.Get(file.Read())))
	}
	described := must.Get(f.Describe(packed.Snapshot))
	f.commit(&storepb.Command{Change: &storepb.Command_CreateRevision{CreateRevision: described}})
	f.source = &storepb.Desired{Revision: described.Id}

	for _, id := range []string{"db1", "web1", "web2", "web3"} {
		grant := &pb.Grant{Uses: 1, IdPattern: id, Roles: []string{strings.TrimRight(id, "123")}}
		f.commit(&storepb.Command{Change: &storepb.Command_CreateToken{CreateToken: &pb.CreateTokenRequest{Id: id, Grant: grant, Ttl: durationpb.New(time.Hour)}}})
		f.commit(&storepb.Command{Change: &storepb.Command_Enrol{Enrol: &storepb.Enrol{TokenId: id, Node: id, Addresses: []string{"192.0.2.1"}}}})
	}
	return f
}

func (f *fixture) commit(command *storepb.Command) {
	f.t.Helper()
	f.now = f.now.Add(time.Second)
	command.Time = timestamppb.New(f.now)
	must.Succeed(f.t, f.state.Apply(command))
}

func (f *fixture) job(apply *pb.Apply, set ...string) *storepb.Job {
	apply.Revision = f.source.Revision
	return &storepb.Job{Id: "j", SealedSet: must.Get(f.SealSet(set)), Spec: &pb.JobSpec{Work: &pb.JobSpec_Apply{Apply: apply}}}
}

func (f *fixture) stages(source *storepb.Desired, flags *pb.Rollout, nodes ...*storepb.Node) string {
	f.t.Helper()
	stages, _, err := f.Stages(f.t.Context(), nodes, source, flags)
	must.Succeed(f.t, err)
	var texts []string
	for _, s := range stages {
		texts = append(texts, fmt.Sprintf("%s %v batch=%d percent=%d limit=%d", s.Name, s.Nodes, s.Batch, s.Percent, s.Limit))
	}
	return strings.Join(texts, "; ")
}

func ids(nodes []*storepb.Node) string {
	var all []string
	for _, node := range nodes {
		all = append(all, node.Id)
	}
	return strings.Join(all, " ")
}

var (
	someStates = files{"top.sls": "base: {'*': [common], 'web*': [web]}", "common.sls": "", "web.sls": ""}
	somePillar = files{"top.sls": "base: {'db*': [db], 'web*': [web]}", "db.sls": "{port: 5432, password: !secret correct-horse}", "web.sls": "port: 80"}
)

func TestANodeGetsItsOwnSLSAndPillar(t *testing.T) {
	f := newFixture(t, someStates, somePillar)
	got := must.Get(f.Assign(t.Context(), f.job(&pb.Apply{}, "port=8080"), f.state.Node("web1")))
	pillar := must.Get(wire.DecodeDict(got.Pillar))
	must.EqualItems(t, "the SLS", got.Sls, []string{"common", "web"})
	must.Equal(t, "the port", value.Str(pillar.Get("port")), "8080")
	must.Equal(t, "the keys of the pillar", pillar.Len(), 1)

	got = must.Get(f.Assign(t.Context(), f.job(&pb.Apply{Sls: []string{"web"}}), f.state.Node("db1")))
	must.EqualItems(t, "named SLS", got.Sls, []string{"web"})
	must.Equal(t, "the whole top file", got.WholeTop, false)
}

func TestANodeIsToldToRecordAnUndoWhereverTheRolloutIsGiven(t *testing.T) {
	f := newFixture(t, someStates, somePillar)
	rollout := &pb.Rollout{ConfirmWithin: durationpb.New(time.Minute)}
	onJob := f.job(&pb.Apply{})
	onJob.Spec.Rollout = rollout
	for job, want := range map[*storepb.Job]time.Duration{
		onJob:                              time.Minute,
		f.job(&pb.Apply{Rollout: rollout}): time.Minute,
		f.job(&pb.Apply{Rollout: rollout, DryRun: true}): 0,
	} {
		if got := must.Get(f.Assign(t.Context(), job, f.state.Node("web1"))); got.ConfirmWithin.AsDuration() != want || got.Undoable != (want > 0) {
			t.Errorf("%v gives undoable=%v, within %v", job.Spec, got.Undoable, got.ConfirmWithin)
		}
	}
}

func TestATargetSelectsByRoleAndPillarButCannotSpellOutASecret(t *testing.T) {
	f := newFixture(t, someStates, somePillar)
	for target, want := range map[string]string{
		"": "db1 web1 web2 web3", "role:web and not web2": "web1 web3", "I@port:5432": "db1", "I@password:c*": "",
	} {
		must.Equal(t, target, ids(must.Get(f.Match(t.Context(), f.state.Nodes(), target, f.source))), want)
	}
}

func TestANodeThatHasLeftItsJobsTargetIsRefused(t *testing.T) {
	f := newFixture(t, someStates, somePillar)
	job := f.job(&pb.Apply{})
	job.Spec.Target = "role:web"
	must.Succeed(t, f.CheckStillSelected(t.Context(), job, f.state.Node("web1")))
	f.commit(&storepb.Command{Change: &storepb.Command_SetNode{SetNode: &pb.SetNodeRequest{Id: "web1", Roles: &pb.Names{}}}})
	must.FailWith(t, f.CheckStillSelected(t.Context(), job, f.state.Node("web1")), "no longer selects this node")
}

func TestStagesComeFromTheTreeAndTheFlags(t *testing.T) {
	f := newFixture(t, files{"top.sls.yaml": "base: {'*': []}\nrollout: [{target: 'web*', batch: 50%}, {target: 'web1 or role:x', batch: 1}]"}, nil)
	all := f.state.Nodes()
	must.Equal(t, "the tree's", f.stages(f.source, nil, all...),
		"web* [web1 web2 web3] batch=0 percent=50 limit=2; nodes in no stage [db1] batch=0 percent=0 limit=0")
	must.Equal(t, "a part of a stage, whose limit is a share of the whole", f.stages(f.source, nil, all[1]), "web* [web1] batch=0 percent=50 limit=2")
	must.Equal(t, "with --batch", f.stages(f.source, &pb.Rollout{Batch: 3}, all...),
		"web* [web1 web2 web3] batch=3 percent=0 limit=3; nodes in no stage [db1] batch=3 percent=0 limit=0")
	must.Equal(t, "work with no revision", f.stages(nil, &pb.Rollout{Batch: 3}, all...), "all nodes [db1 web1 web2 web3] batch=3 percent=0 limit=0")
	must.Equal(t, "work with no revision and no flags", f.stages(nil, nil, all...), "")
}

func TestAPrivateKeyGoesOnlyToItsNodesUnderAnyName(t *testing.T) {
	f := newFixture(t, files{"top.sls.yaml": "base: {'*': []}\nprivate_keys: {db.key: 'role:db'}", "db.key": "key", "copy": "key", "motd": "hello"}, files{"top.sls": "base: {}"})
	fetch := func(node, content string) error {
		_, err := must.Get(f.FileAccessOf(f.source.Revision, f.state.Node(node))).Blob(blob.Sum([]byte(content)))
		return err
	}
	must.Succeed(t, fetch("db1", "key"), fetch("web1", "hello"))
	must.FailWith(t, fetch("web1", "key"), "salt://db.key is for")
	must.FailWith(t, fetch("db1", "base: {}"), "is not a state file")
}

func TestACertificateHasOnlyTheNamesThatItsNodeOwns(t *testing.T) {
	f := newFixture(t, files{"top.sls.yaml": `base: {'*': []}
certificates:
  web: {ca: main, target: 'role:web', common_name: '{id}', usages: [server], names: ['{id}', '{addresses}']}`}, nil)
	of := func(node string) *pb.CertificateEntitlement {
		return must.Get(f.Entitlements(f.source.Revision, f.state.Node(node))).Certificates["web"]
	}
	must.EqualItems(t, "its names", of("web1").Terms.Names, []string{"web1"})
	must.EqualItems(t, "the address that an older node claims", of("web1").Withheld, []string{"192.0.2.1"})
	if other := of("db1"); other.Terms != nil || other.Refusal == "" {
		t.Errorf("a node outside the policy gets %v", other)
	}
}

func TestASecretInAnExecIsStoredOnlySealed(t *testing.T) {
	f := newFixture(t, someStates, somePillar)
	mask := f.SecretMask(t.Context(), &storepb.Node{Id: "db1", Desired: f.source})
	exec := &pb.Exec{Argv: []string{"psql", "password=correct-horse"}}
	stored := must.Get(f.SealExec(exec, mask))
	if strings.Contains(stored.String(), "correct-horse") {
		t.Errorf("stored as %v", stored)
	}
	must.EqualItems(t, "the arguments", must.Get(f.OpenExec(stored)).Argv, exec.Argv)
}
