package client

import (
	"context"
	"strings"
	"time"

	"kmaster/internal/api/pki"
	pb "kmaster/proto/kmaster/v1"
)

// Rights is what a user may do.
type Rights struct {
	Role   string `json:"role"`   // admin, operator or viewer
	Target string `json:"target"` // limits an operator; empty is every node
}

func (r Rights) encode() *pb.Rights { return &pb.Rights{Role: r.Role, Target: r.Target} }

// User is someone who may call the masters.
type User struct {
	Name string `json:"name"`
	Rights
	KeptTarget string    `json:"kept_target,omitempty"` // of a former operator, for when it is one again
	Created    time.Time `json:"created,omitzero"`      // the built-in admin has neither time
	Expires    time.Time `json:"expires,omitzero"`
}

func userOf(u *pb.User) User {
	user := User{Name: u.GetName(), Rights: Rights{Role: u.GetRights().GetRole(), Target: u.GetRights().GetTarget()}, KeptTarget: u.GetKeptTarget()}
	if u.GetExpires() != nil {
		user.Created, user.Expires = u.Created.AsTime(), u.Expires.AsTime()
	}
	return user
}

func (c *Client) users() pb.UserServiceClient { return pb.NewUserServiceClient(c.conn) }

// WhoAmI returns the user of the client's credentials.
func (c *Client) WhoAmI(ctx context.Context) (User, error) {
	response, err := call(ctx, c, c.users().WhoAmI, &pb.WhoAmIRequest{})
	return userOf(response.GetUser()), err
}

// Users lists the users by name.
func (c *Client) Users(ctx context.Context) ([]User, error) {
	response, err := call(ctx, c, c.users().ListUsers, &pb.ListUsersRequest{})
	users := []User{}
	for _, u := range response.GetUsers() {
		users = append(users, userOf(u))
	}
	return users, err
}

// AddUser makes a key, which stays in this process, and a user who is bound to it. The credentials lack the CA if the master
// is of protocol 1.
func (c *Client) AddUser(ctx context.Context, name string, rights Rights) (user User, credentials pki.Credentials, err error) {
	key, err := pki.NewKey()
	if err != nil {
		return user, credentials, err
	}
	request := &pb.AddUserRequest{Name: name, Rights: rights.encode()}
	if request.CertificateRequest, err = pki.NewRequest(key); err != nil {
		return user, credentials, err
	}
	response, err := call(ctx, c, c.users().AddUser, request)
	if err != nil {
		return user, credentials, err
	}
	credentials = pki.Credentials{Master: strings.Join(response.Masters, ","), Cert: pki.EncodeCertificate(response.Certificate)}
	if response.Ca != nil {
		credentials.CA = pki.EncodeCertificate(response.Ca)
	}
	credentials.Key, err = pki.EncodeKey(key)
	return userOf(response.User), credentials, err
}

// SetUser changes what rights gives of a user's role and target; noTarget lifts the limit. It also returns the IDs of the
// tokens that a demoted admin has lost.
func (c *Client) SetUser(ctx context.Context, name string, rights Rights, noTarget bool) (User, []string, error) {
	response, err := call(ctx, c, c.users().SetUser, &pb.SetUserRequest{
		Name: name, Rights: rights.encode(), NoTarget: noTarget, Request: pki.NewID(),
		Partial: rights.Role == "" || rights.Role == "operator" && rights.Target == "" && !noTarget,
	})
	return userOf(response.GetUser()), list(response.GetRevokedTokens()), err
}

// ExtendUser lets a user renew a certificate that has expired.
func (c *Client) ExtendUser(ctx context.Context, name string) (User, error) {
	response, err := call(ctx, c, c.users().ExtendUser, &pb.ExtendUserRequest{Name: name, Request: pki.NewID()})
	return userOf(response.GetUser()), err
}

// RemoveUser ends a user's access, and returns the IDs of the tokens that ended with it. The built-in admin gets a new key.
func (c *Client) RemoveUser(ctx context.Context, name string) ([]string, error) {
	response, err := call(ctx, c, c.users().RemoveUser, &pb.RemoveUserRequest{Name: name, Request: pki.NewID()})
	return list(response.GetRevokedTokens()), err
}

// Renew returns a new certificate for the client's key, as PEM. It takes a new client to use it.
func (c *Client) Renew(ctx context.Context) (string, error) {
	response, err := call(ctx, c, pb.NewEnrolmentServiceClient(c.conn).Renew, &pb.RenewRequest{})
	if err != nil {
		return "", err
	}
	return pki.EncodeCertificate(response.Certificate), nil
}
