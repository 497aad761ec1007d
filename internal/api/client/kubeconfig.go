package client

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/pki"
	pb "kmaster/proto/kmaster/v1"
)

// KubernetesUser is whom a kubeconfig is for.
type KubernetesUser struct {
	CA         string
	Name       string // empty for the caller's own
	Groups     []string
	TTL        time.Duration
	FindServer bool
}

// KubernetesAccess is what a person needs to use the Kubernetes API.
type KubernetesAccess struct {
	CAs, Cert, Key string // PEM text
	Server         string // a URL, or a host with or without a port; empty unless it was asked for
	Warnings       []string
}

// CertifyKubernetesUser makes a key, which stays in this process, and has it certified by a named CA.
func (c *Client) CertifyKubernetesUser(ctx context.Context, user KubernetesUser) (KubernetesAccess, error) {
	key, err := pki.NewKey()
	if err != nil {
		return KubernetesAccess{}, err
	}
	request := &pb.CertifyAdminRequest{Ca: user.CA, User: user.Name, Groups: user.Groups, Ttl: durationpb.New(user.TTL), FindServer: user.FindServer}
	if user.Name == "" && slices.Equal(user.Groups, []string{pki.SuperuserGroup}) {
		request.Groups = nil // the form that every master knows
	}
	if request.CertificateRequest, err = pki.NewRequest(key); err != nil {
		return KubernetesAccess{}, err
	}
	response, err := call(ctx, c, c.api.CertifyAdmin, request)
	if err != nil {
		return KubernetesAccess{}, err
	}
	access := KubernetesAccess{
		CAs: cmp.Or(string(response.Trusted), pki.EncodeCertificate(response.Ca)), Cert: pki.EncodeCertificate(response.Certificate),
		Server: response.Server, Warnings: response.Warnings,
	}
	access.Key, err = pki.EncodeKey(key)
	return access, err
}
