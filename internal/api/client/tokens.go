package client

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/pki"
	pb "kmaster/proto/kmaster/v1"
)

// Grant is what a join token allows.
type Grant struct {
	Roles     []string `json:"roles"`
	Provider  string   `json:"provider"`
	IDPattern string   `json:"id_pattern"` // a glob; empty allows any ID
	Uses      int      `json:"uses"`       // at least 1
	Apply     bool     `json:"apply"`      // its nodes converge to the fleet default by themselves
	Master    bool     `json:"for_master"` // it lets masters join, and no node
}

// Token is a join token, without its secret.
type Token struct {
	ID string `json:"id"`
	Grant
	Used    int       `json:"used"`
	User    string    `json:"user"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
}

func tokenOf(t *pb.Token) Token {
	grant := t.GetGrant()
	return Token{
		ID:    t.GetId(),
		Grant: Grant{Roles: list(grant.GetRoles()), Provider: grant.GetProvider(), IDPattern: grant.GetIdPattern(), Uses: int(grant.GetUses()), Apply: grant.GetApply(), Master: grant.GetMaster()},
		Used:  int(t.GetUsed()), User: t.GetUser(), Created: t.GetCreated().AsTime(), Expires: t.GetExpires().AsTime(),
	}
}

// CreateToken returns the text to give to `kminion run --token`, which nobody can learn again, and the token's record.
func (c *Client) CreateToken(ctx context.Context, grant Grant, ttl time.Duration) (string, Token, error) {
	token := pki.NewToken("")
	response, err := call(ctx, c, c.api.CreateToken, &pb.CreateTokenRequest{
		Id: token.ID, SecretHash: pki.SecretHash(token.Secret), Ttl: durationpb.New(ttl),
		Grant: &pb.Grant{Roles: grant.Roles, Provider: grant.Provider, IdPattern: grant.IDPattern, Uses: clamp(grant.Uses), Apply: grant.Apply, Master: grant.Master},
	})
	if err != nil {
		return "", Token{}, err
	}
	token.CA = c.ca() // the call may have moved the client to a new one
	return token.Encode(), tokenOf(response.Token), nil
}

// Tokens lists the tokens that can still be used, oldest first.
func (c *Client) Tokens(ctx context.Context) ([]Token, error) {
	response, err := call(ctx, c, c.api.ListTokens, &pb.ListTokensRequest{})
	tokens := []Token{}
	for _, t := range response.GetTokens() {
		tokens = append(tokens, tokenOf(t))
	}
	return tokens, err
}

// RevokeToken ends a token, given by its ID or its whole text. Nodes that joined with it stay.
func (c *Client) RevokeToken(ctx context.Context, id string) error {
	if token, err := pki.ParseToken(id); err == nil {
		id = token.ID
	}
	_, err := call(ctx, c, c.api.RevokeToken, &pb.RevokeTokenRequest{Id: id})
	return err
}
