package store

import (
	"bytes"
	"cmp"
	"crypto/subtle"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/glob"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// An expired token is remembered for a while, to say why it fails and to let a node finish its enrolment.
const tokenMemory = 30 * 24 * time.Hour

func (c *change) createToken(request *pb.CreateTokenRequest) error {
	if known := c.tokens[request.Id]; known != nil {
		if !bytes.Equal(known.SecretHash, request.SecretHash) {
			return refuse("another token has the ID %s", request.Id)
		}
		return nil
	}
	maps.DeleteFunc(c.tokens, func(_ string, old *storepb.Token) bool {
		return c.now.AsTime().Sub(old.Token.Expires.AsTime()) > tokenMemory
	})
	c.tokens[request.Id] = &storepb.Token{SecretHash: request.SecretHash, Token: &pb.Token{
		Id: request.Id, Grant: request.Grant, User: c.user, Created: c.now,
		Expires: timestamppb.New(c.now.AsTime().Add(request.Ttl.AsDuration())),
	}}
	return nil
}

func (c *change) revokeToken(id string) error {
	if c.tokens[id] == nil {
		return refuse("there is no token %s", id)
	}
	token := proto.CloneOf(c.tokens[id])
	token.Token.Revoked = true
	c.tokens[id] = token
	return nil
}

func checkUsable(token *pb.Token, now time.Time) error {
	const remedy = "make another with `kmaster token create`"
	switch {
	case token.Revoked:
		return refuse("the token was revoked: %s", remedy)
	case token.Used >= token.Grant.GetUses():
		return refuse("the token is used up (it was good for %d): %s", token.Grant.GetUses(), remedy)
	case !now.Before(token.Expires.AsTime()):
		return refuse("the token expired at %s: %s", token.Expires.AsTime().Format(time.RFC3339), remedy)
	}
	return nil
}

// checkEnrol says whether an enrolment would be refused, or has already happened.
func (d *data) checkEnrol(enrol *storepb.Enrol, now time.Time) (done bool, err error) {
	token := d.tokens[enrol.TokenId]
	if token == nil || subtle.ConstantTimeCompare(token.SecretHash, enrol.SecretHash) != 1 {
		return false, refuse("the master does not know this token")
	}
	node := d.nodes[enrol.Node]
	if node != nil && bytes.Equal(node.KeyHash, enrol.KeyHash) {
		return true, nil
	}
	if err := checkUsable(token.Token, now); err != nil {
		return false, err
	}
	if pattern := token.Token.Grant.GetIdPattern(); pattern != "" && !glob.Match(pattern, enrol.Node) {
		return false, refuse("the token is for IDs that match %q, and %s does not", pattern, enrol.Node)
	}
	if node != nil {
		return false, refuse("a node with the ID %s is already enrolled: choose another --id, or run `kmaster nodes remove %s`", node.Id, node.Id)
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
	token := proto.CloneOf(c.tokens[enrol.TokenId])
	token.Token.Used++
	c.tokens[enrol.TokenId] = token
	node := &storepb.Node{
		Id: enrol.Node, KeyHash: enrol.KeyHash, TokenId: enrol.TokenId, Addresses: enrol.Addresses, Enrolled: c.now,
		Roles: token.Token.Grant.GetRoles(), Provider: token.Token.Grant.GetProvider(),
		Number: c.freeNumber(), FollowsDefault: token.Token.Grant.GetApply(),
	}
	if slices.Contains(node.Addresses, enrol.Source) {
		node.ProvenAddresses = []string{enrol.Source}
	}
	c.putNode(node)
	c.fleetVersion++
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
