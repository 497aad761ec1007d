package client

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/pki"
	pb "kmaster/proto/kmaster/v1"
)

// KubernetesAdmin is what an administrator needs to use the Kubernetes API.
type KubernetesAdmin struct {
	CA, Cert, Key string // PEM text
	Server        string // a URL, or a host with or without a port; empty unless it was asked for
}

// CertifyAdmin makes a key, which stays in this process, and has it certified for system:masters by a named CA.
func (c *Client) CertifyAdmin(ctx context.Context, ca string, ttl time.Duration, findServer bool) (KubernetesAdmin, error) {
	key, err := pki.NewKey()
	if err != nil {
		return KubernetesAdmin{}, err
	}
	request := &pb.CertifyAdminRequest{Ca: ca, Ttl: durationpb.New(ttl), FindServer: findServer}
	if request.CertificateRequest, err = pki.NewRequest(key); err != nil {
		return KubernetesAdmin{}, err
	}
	response, err := call(ctx, c, c.api.CertifyAdmin, request)
	if err != nil {
		return KubernetesAdmin{}, err
	}
	admin := KubernetesAdmin{CA: pki.EncodeCertificate(response.Ca), Cert: pki.EncodeCertificate(response.Certificate), Server: response.Server}
	admin.Key, err = pki.EncodeKey(key)
	return admin, err
}
