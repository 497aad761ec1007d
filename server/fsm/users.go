package fsm

import (
	"bytes"
	"cmp"
	"strings"

	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// The roles of users.
const (
	Admin    = "admin"
	Operator = "operator"
	Viewer   = "viewer"
)

// BuiltInAdmin is the user whose credentials every master writes to its admin.yaml. It always exists.
const BuiltInAdmin = "admin"

const maxUsers = 10_000

// access is who may use the cluster, and what they have done.
type access struct {
	users map[string]*storepb.User
	audit auditLog
}

func newAccess() access {
	admin := &storepb.User{User: &pb.User{Name: BuiltInAdmin, Rights: &pb.Rights{Role: Admin}}}
	return access{users: map[string]*storepb.User{BuiltInAdmin: admin}, audit: newAuditLog()}
}

func (a *access) saveAccess(add func(*storepb.Record)) {
	for _, name := range sortedKeys(a.users) {
		add(&storepb.Record{Item: &storepb.Record_User{User: a.users[name]}})
	}
	a.audit.save(add)
}

// DescribeRights names a role and its limit.
func DescribeRights(rights *pb.Rights) string {
	if rights.GetTarget() != "" {
		return rights.Role + " of " + rights.Target
	}
	return rights.GetRole()
}

// NoUser is the refusal for a name that no user has.
func NoUser(name string) error { return Refuse("there is no user %.253q", name) }

func (c *change) addUser(user *storepb.User) error {
	name := user.GetUser().GetName()
	if known := c.users[name]; known != nil && bytes.Equal(known.KeyHash, user.KeyHash) {
		return nil
	}
	if len(c.users) >= maxUsers {
		return Refuse("past the limit of %d users", maxUsers)
	}
	for other := range c.users {
		if strings.EqualFold(other, name) { // in the audit log, one would pass for the other
			return Refuse("there is already a user %s: choose another name, or see `kmaster users set` and `kmaster users remove`", other)
		}
	}
	user.User.Created = c.now
	c.users[name] = user
	return nil
}

func (c *change) updateUser(name string, update func(*pb.User)) error {
	switch {
	case c.users[name] == nil:
		return NoUser(name)
	case name == BuiltInAdmin:
		return Refuse("the built-in admin cannot be changed: each master keeps its admin.yaml current")
	}
	user := proto.CloneOf(c.users[name])
	update(user.User)
	c.users[name] = user
	return nil
}

// rightsAfter keeps what a request leaves out. A limit lies unused while its user is no operator.
func (c *change) rightsAfter(user *pb.User, request *pb.SetUserRequest) (rights *pb.Rights, keptTarget string) {
	if c.version < 2 {
		return request.Rights, ""
	}
	role, target := cmp.Or(request.Rights.GetRole(), user.GetRights().GetRole()), request.Rights.GetTarget()
	if !request.NoTarget {
		target = cmp.Or(target, user.GetRights().GetTarget(), user.GetKeptTarget())
	}
	if role != Operator {
		return &pb.Rights{Role: role}, target
	}
	return &pb.Rights{Role: role, Target: target}, ""
}

func (c *change) setUser(request *pb.SetUserRequest) error {
	before := c.users[request.Name].GetUser()
	rights, kept := c.rightsAfter(before, request)
	if before != nil && kept != "" && request.Rights.GetTarget() != "" {
		return Refuse("only an operator can be limited to a --target, and %s is %s: add --role operator", request.Name, rights.Role)
	}
	err := c.updateUser(request.Name, func(user *pb.User) { user.Rights, user.KeptTarget = rights, kept })
	if err == nil && rights.GetRole() != Admin {
		c.endTokensOf(request.Name, request.Request)
	}
	return err
}

func (c *change) extendUser(extend *storepb.ExtendUser) error {
	return c.updateUser(extend.GetRequest().GetName(), func(user *pb.User) {
		if extend.Expires.AsTime().After(user.Expires.AsTime()) {
			user.Expires = extend.Expires
		}
	})
}

func (c *change) removeUser(remove *storepb.RemoveUser) error {
	name, request := remove.GetRequest().GetName(), remove.GetRequest().GetRequest()
	switch {
	case c.handled[request] != nil:
		return nil
	case c.users[name] == nil:
		return NoUser(name)
	case name == BuiltInAdmin:
		c.users[name] = &storepb.User{User: c.users[name].User, KeyHash: remove.Successor.GetKeyHash(), Seed: remove.Successor.GetSeed()}
	default:
		delete(c.users, name)
	}
	c.endTokensOf(name, request)
	c.markHandled(request)
	return nil
}

// User returns a user, or nil.
func (s *State) User(name string) *storepb.User {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.users[name]
}

// Users lists the users by name.
func (s *State) Users() (users []*pb.User) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, name := range sortedKeys(s.users) {
		users = append(users, s.users[name].User)
	}
	return users
}

// AccessChanged signals to its one reader that a node or a user may have lost rights, or that the CAs have changed.
func (s *State) AccessChanged() <-chan struct{} { return s.accessChanged }

func takesRights(command *storepb.Command) bool {
	switch command.Change.(type) {
	case *storepb.Command_RemoveNode, *storepb.Command_RemoveUser, *storepb.Command_SetUser, *storepb.Command_ChangeAuthority:
		return true
	}
	return false
}
