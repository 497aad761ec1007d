package fsm

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// maxDetail keeps one entry from pushing many others out of the log.
const maxDetail = 500

const renewAction = "users renew"

// describe returns the audit record of a command that is about to be applied, or nil if it is a repeat or not a
// user's. Each field is picked by name, so that none holds a secret.
func (c *change) describe(command *storepb.Command) *storepb.AuditRecord {
	record := &storepb.AuditRecord{}
	switch {
	case command.GetEnrol() != nil:
		record.Entry = c.describeEnrol(command.GetEnrol())
	case command.GetJoinMaster() != nil:
		record.Entry = c.describeJoin(command.GetJoinMaster())
	case command.User != "":
		record.Entry, record.Request = c.describeUsersCommand(command)
		if record.Entry != nil {
			record.Entry.User = command.User
			record.Limited = c.version >= 2 && IsLimited(c.users[command.User].GetUser())
		}
	}
	if record.Entry == nil {
		return nil
	}
	record.Entry.Detail = fmt.Sprintf("%.*s", maxDetail, record.Entry.Detail)
	return record
}

func (c *change) describeUsersCommand(command *storepb.Command) (entry *pb.AuditEntry, request []byte) {
	switch change := command.Change.(type) {
	case *storepb.Command_SubmitJob:
		return c.describeJob(change.SubmitJob), nil
	case *storepb.Command_ChangeTrigger:
		return c.describeResume(change.ChangeTrigger), nil
	case *storepb.Command_ChangePgpKey:
		return c.describePGPKey(change.ChangePgpKey), nil
	case *storepb.Command_ChangeRotation:
		return c.describeRotation(change.ChangeRotation), nil
	case *storepb.Command_SubmitWorkflow:
		return c.describeWorkflow(change.SubmitWorkflow), nil
	case *storepb.Command_CreateRevision:
		return unless(c.revisions[change.CreateRevision.Id] != nil, withRevision(&pb.AuditEntry{Action: "upload"}, change.CreateRevision)), nil
	case *storepb.Command_CreateToken:
		return unless(c.tokens[change.CreateToken.Id] != nil, describeToken(change.CreateToken)), nil
	case *storepb.Command_RevokeToken:
		id := change.RevokeToken.Id
		return unless(c.tokens[id].GetToken().GetRevoked(), &pb.AuditEntry{Action: revokeAction, Subject: id}), nil
	case *storepb.Command_SetNode:
		return unless(c.handled[change.SetNode.Request] != nil, c.describeSetNode(change.SetNode)), nil
	case *storepb.Command_RemoveNode:
		remove := change.RemoveNode
		return unless(c.handled[remove.Request] != nil, &pb.AuditEntry{Action: "nodes remove", Nodes: []string{remove.Id}}), nil
	case *storepb.Command_AddUser:
		user := change.AddUser.GetUser()
		return unless(c.users[user.GetName()] != nil, &pb.AuditEntry{Action: "users add", Subject: user.GetName(), Detail: DescribeRights(user.GetRights())}), nil
	case *storepb.Command_SetUser:
		return c.describeSetUser(change.SetUser), nil
	case *storepb.Command_ExtendUser:
		extend := change.ExtendUser.GetRequest()
		return &pb.AuditEntry{Action: renewAction, Subject: extend.GetName()}, []byte(extend.GetRequest())
	case *storepb.Command_RemoveUser:
		remove := change.RemoveUser.GetRequest()
		return unless(c.handled[remove.GetRequest()] != nil, &pb.AuditEntry{Action: "users remove", Subject: remove.GetName()}), nil
	case *storepb.Command_ChangeMaster: // users change nothing else of a master
		member := FindMember(c.roster, change.ChangeMaster.Id)
		return unless(member.GetStatus() >= Leaving, &pb.AuditEntry{Action: "masters remove", Subject: member.GetId(), Detail: member.GetAddress()}), nil
	case *storepb.Command_CancelJob:
		return c.describeCancel(change.CancelJob.Job), nil
	case *storepb.Command_SteerJob:
		return c.describeSteer(change.SteerJob), nil
	case *storepb.Command_AuditEvent:
		event := change.AuditEvent
		return &pb.AuditEntry{Action: event.Action, Subject: event.Subject, Detail: event.Detail}, event.Request
	}
	// A kind that is not described above is still listed, by its name.
	message := command.ProtoReflect()
	if field := message.WhichOneof(message.Descriptor().Oneofs().ByName("change")); field != nil {
		entry = &pb.AuditEntry{Action: strings.ReplaceAll(string(field.Name()), "_", " ")}
	}
	return entry, nil
}

func unless(repeat bool, entry *pb.AuditEntry) *pb.AuditEntry {
	if repeat {
		return nil
	}
	return entry
}

func withRevision(entry *pb.AuditEntry, revision *pb.Revision) *pb.AuditEntry {
	snapshot := revision.GetSnapshot()
	entry.Revision, entry.GitCommit, entry.GitDirty = revision.GetId(), fmt.Sprintf("%.64s", snapshot.GetGitCommit()), snapshot.GetGitDirty()
	return entry
}

// describeJob leaves out the target, which may hold a secret.
func (c *change) describeJob(submit *storepb.SubmitJob) *pb.AuditEntry {
	job := submit.GetJob()
	k := kindOf(job.GetSpec())
	entry := &pb.AuditEntry{Action: k.action, Subject: job.GetId(), Nodes: submit.Nodes}
	k.describe(c.data, job, entry)
	if step := job.GetStep(); step != nil {
		entry.Detail = strings.TrimSpace(fmt.Sprintf("%s (step %d of %s)", entry.Detail, step.Position+1, step.Workflow))
	}
	return unless(c.jobs[job.GetId()] != nil, entry)
}

func (c *change) describeSetUser(set *pb.SetUserRequest) *pb.AuditEntry {
	user := c.users[set.Name].GetUser()
	rights, kept := c.rightsAfter(user, set)
	same := proto.Equal(user.GetRights(), rights) && user.GetKeptTarget() == kept
	return unless(same, &pb.AuditEntry{Action: "users set", Subject: set.Name, Detail: DescribeRights(rights)})
}

func describeToken(token *pb.CreateTokenRequest) *pb.AuditEntry {
	grant, bearer := token.Grant, ""
	if grant.GetMaster() {
		bearer = "master"
	}
	return &pb.AuditEntry{Action: "token create", Subject: token.Id, Detail: keyValues(
		"for", bearer, "roles", strings.Join(grant.GetRoles(), ","), "provider", grant.GetProvider(), "id", grant.GetIdPattern(),
		"uses", fmt.Sprint(grant.GetUses()), "ttl", token.Ttl.AsDuration().Round(time.Second).String(),
	)}
}

func (c *change) describeEnrol(enrol *storepb.Enrol) *pb.AuditEntry {
	return unless(c.nodes[enrol.Node] != nil, &pb.AuditEntry{
		User: "token:" + enrol.TokenId, Action: "enrol", Nodes: []string{enrol.Node},
		Detail: keyValues("from", enrol.Source, "invited-by", c.tokens[enrol.TokenId].GetToken().GetUser()),
	})
}

func (c *change) describeJoin(join *storepb.JoinMaster) *pb.AuditEntry {
	return unless(FindMember(c.roster, join.Member.GetId()) != nil, &pb.AuditEntry{
		User: "token:" + join.TokenId, Action: "masters join", Subject: join.Member.GetId(),
		Detail: keyValues("address", join.Member.GetAddress(), "invited-by", c.tokens[join.TokenId].GetToken().GetUser()),
	})
}

func (c *change) describeCancel(id string) *pb.AuditEntry {
	j := c.jobs[id]
	if j == nil || len(j.open) == 0 {
		return nil
	}
	return &pb.AuditEntry{Action: "jobs cancel", Subject: id, Nodes: sortedKeys(j.open)}
}

func (c *change) describeSteer(request *pb.SteerJobRequest) *pb.AuditEntry {
	entry := &pb.AuditEntry{Action: "jobs " + strings.ToLower(strings.TrimPrefix(request.Action.String(), "ACTION_")), Subject: request.Id}
	if w := c.workflows[request.Id]; w != nil {
		return unless(c.handled[request.Request] != nil || !c.steerChangesWorkflow(w, request), entry)
	}
	if !c.steerChangesJob(request) {
		return nil
	}
	entry.Nodes = sortedKeys(c.jobs[request.Id].open)
	return entry
}

func (c *change) describeSetNode(set *pb.SetNodeRequest) *pb.AuditEntry {
	var changes []string
	node := c.nodes[set.Id]
	if set.Roles != nil && !slices.Equal(set.Roles.Names, node.GetRoles()) {
		changes = append(changes, "roles="+strings.Join(set.Roles.Names, ","))
	}
	if set.Provider != nil && *set.Provider != node.GetProvider() {
		changes = append(changes, "provider="+*set.Provider)
	}
	if names := set.Addresses.GetNames(); set.Addresses != nil && (!slices.Equal(names, node.GetAddresses()) || !slices.Equal(names, node.GetProvenAddresses())) {
		changes = append(changes, "addresses="+strings.Join(names, ","))
	}
	if set.Vouch && node.GetUnvouched() {
		return &pb.AuditEntry{Action: "nodes approve", Nodes: []string{set.Id}, Detail: strings.Join(changes, " ")}
	}
	return unless(changes == nil, &pb.AuditEntry{Action: "nodes set", Nodes: []string{set.Id}, Detail: strings.Join(changes, " ")})
}

// keyValues joins names and values, which alternate, and leaves out what is empty.
func keyValues(pairs ...string) string {
	var words []string
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			words = append(words, pair[0]+"="+pair[1])
		}
	}
	return strings.Join(words, " ")
}
