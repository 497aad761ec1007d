package fsm

import (
	"bytes"
	"cmp"
	"crypto/subtle"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/event"
	"kmaster/internal/salt/python/fnmatch"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

func (c *change) createToken(request *pb.CreateTokenRequest) error {
	if known := c.tokens[request.Id]; known != nil {
		if !bytes.Equal(known.SecretHash, request.SecretHash) {
			return Refuse("another token has the ID %s", request.Id)
		}
		return nil
	}
	c.tokens[request.Id] = &storepb.Token{SecretHash: request.SecretHash, Token: &pb.Token{
		Id: request.Id, Grant: request.Grant, User: c.user, Created: c.now,
		Expires: timestamppb.New(c.now.AsTime().Add(request.Ttl.AsDuration())),
	}}
	return nil
}

func (c *change) revokeToken(id string) error {
	if c.tokens[id] == nil {
		return Refuse("there is no token %s", id)
	}
	token := proto.CloneOf(c.tokens[id])
	token.Token.Revoked = true
	c.tokens[id] = token
	return nil
}

func checkUsable(token *pb.Token, now time.Time) error {
	remedy := "make another with `kmaster token create`"
	if token.Grant.GetMaster() {
		remedy = "make another with `kmaster token create --for master`"
	}
	switch {
	case token.Revoked:
		return Refuse("the token was revoked: %s", remedy)
	case token.Used >= token.Grant.GetUses():
		return Refuse("the token is used up (it was good for %d): %s", token.Grant.GetUses(), remedy)
	case !now.Before(token.Expires.AsTime()):
		return Refuse("the token expired at %s: %s", token.Expires.AsTime().Format(time.RFC3339), remedy)
	}
	return nil
}

// findToken returns the token of that secret, if it is for the kind of caller that presents it.
func (d *data) findToken(id string, secretHash []byte, master bool) (*storepb.Token, error) {
	token := d.tokens[id]
	switch {
	case token == nil || subtle.ConstantTimeCompare(token.SecretHash, secretHash) != 1:
		return nil, Refuse("the master does not know this token: check that it was copied exactly, or make another with `kmaster token create`")
	case master && !token.Token.Grant.GetMaster():
		return nil, Refuse("the token is for nodes: make one with `kmaster token create --for master`")
	case !master && token.Token.Grant.GetMaster():
		return nil, Refuse("the token is for masters: make one with `kmaster token create`, without --for master")
	}
	return token, nil
}

func (c *change) useToken(id string) *storepb.Token {
	token := proto.CloneOf(c.tokens[id])
	token.Token.Used++
	c.tokens[id] = token
	return token
}

// checkEnrol says whether an enrolment would be refused, or has already happened.
func (d *data) checkEnrol(enrol *storepb.Enrol, now time.Time) (done bool, err error) {
	token, err := d.findToken(enrol.TokenId, enrol.SecretHash, false)
	if err != nil {
		return false, err
	}
	node := d.nodes[enrol.Node]
	if node != nil && bytes.Equal(node.KeyHash, enrol.KeyHash) {
		return true, nil
	}
	if err := checkUsable(token.Token, now); err != nil {
		return false, err
	}
	if pattern := token.Token.Grant.GetIdPattern(); pattern != "" && !fnmatch.Match(pattern, enrol.Node) {
		return false, Refuse("the token is for IDs that match %q, and %s does not: pass an --id that does", pattern, enrol.Node)
	}
	if node != nil {
		return false, Refuse("a node with the ID %s is already enrolled: choose another --id, or run `kmaster nodes remove %s`", node.Id, node.Id)
	}
	return false, nil
}

// CheckEnrol says whether an enrolment would be refused or has already happened, so that neither reaches the log.
func (s *State) CheckEnrol(enrol *storepb.Enrol, now time.Time) (done bool, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.checkEnrol(enrol, now)
}

func (c *change) enrol(enrol *storepb.Enrol) error {
	if done, err := c.checkEnrol(enrol, c.now.AsTime()); done || err != nil {
		return err
	}
	token := c.useToken(enrol.TokenId)
	node := &storepb.Node{
		Id: enrol.Node, KeyHash: enrol.KeyHash, TokenId: enrol.TokenId, Addresses: enrol.Addresses, Enrolled: c.now,
		Roles: token.Token.Grant.GetRoles(), Provider: token.Token.Grant.GetProvider(),
		Number: c.freeNumber(), FollowsDefault: token.Token.Grant.GetApply(), KeysVersion: c.keysVersion,
		Unvouched: c.version >= 2 && token.Token.Grant.GetIdPattern() == "", CaGeneration: c.authority.GetGeneration(),
	}
	if slices.Contains(node.Addresses, enrol.Source) {
		node.ProvenAddresses = []string{enrol.Source}
	}
	c.putNode(node)
	c.fleetVersion++
	c.emit(&pb.Event{Type: event.NodeJoined, Node: node.Id})
	return nil
}

// Token returns a token, or nil.
func (s *State) Token(id string) *pb.Token {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.tokens[id].GetToken()
}

// UsableTokens lists the tokens that can still be used, oldest first.
func (s *State) UsableTokens(now time.Time) []*pb.Token {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var tokens []*pb.Token
	for _, token := range s.tokens {
		if checkUsable(token.Token, now) == nil {
			tokens = append(tokens, token.Token)
		}
	}
	slices.SortFunc(tokens, func(a, b *pb.Token) int {
		return cmp.Or(a.Created.AsTime().Compare(b.Created.AsTime()), cmp.Compare(a.Id, b.Id))
	})
	return tokens
}
