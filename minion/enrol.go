package minion

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/status"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/value"
	"kmaster/minion/system/grains"
	pb "kmaster/proto/kmaster/v1"
)

// enrol trades the token for a certificate. It waits for a master, and gives up at a refusal.
func (d Daemon) enrol(ctx context.Context, credentials *identity) (*identity, error) {
	if err := grains.RefuseAssigned(d.GrainsFile); err != nil {
		return nil, err
	}
	if d.Token == "" {
		return nil, errors.New("this node is not enrolled yet: pass --token with a token from `kmaster token create`")
	}
	token, err := pki.ParseToken(d.Token)
	if err != nil {
		return nil, err
	}
	found := grains.Collect(d.ID)
	request := &pb.EnrolRequest{
		TokenId: token.ID, TokenSecret: token.Secret, Node: value.Str(found.Get("id")),
		Addresses: grains.OwnAddresses(found), Ca: string(token.CA),
	}
	if err := wire.CheckName("node ID", request.Node); err != nil {
		return nil, err
	}
	if request.CertificateRequest, err = d.certificateRequest(credentials); err != nil {
		return nil, err
	}
	response, err := d.askToEnrol(ctx, enrolmentConfig(token, credentials), request)
	if err != nil {
		return nil, err
	}
	credentials = credentials.with(pki.EncodeCertificate(response.Certificate), token.CA)
	credentials.ID, credentials.TokenID = request.Node, token.ID
	if err := d.saveIdentity(credentials); err != nil {
		return nil, err
	}
	d.Log.Info("enrolled", "id", credentials.ID)
	return credentials, nil
}

// enrolmentConfig keeps a node that is enrolled already to its own cluster.
func enrolmentConfig(token pki.Token, credentials *identity) *tls.Config {
	config := pki.ClientConfig(token.CA)
	verify := config.VerifyConnection
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if credentials.Cert != "" && !pki.Chain(state.PeerCertificates).HasCA(credentials.CA) {
			return pki.ErrUntrusted
		}
		return verify(state)
	}
	return config
}

func (d Daemon) certificateRequest(credentials *identity) ([]byte, error) {
	if credentials.Key == "" {
		key, err := pki.NewKey()
		if err != nil {
			return nil, err
		}
		if credentials.Key, err = pki.EncodeKey(key); err != nil {
			return nil, err
		}
		if err := d.saveIdentity(credentials); err != nil {
			return nil, err
		}
	}
	key, err := pki.ParseKey(credentials.Key)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.identityPath(), err)
	}
	return pki.NewRequest(key)
}

func (d Daemon) askToEnrol(ctx context.Context, config *tls.Config, request *pb.EnrolRequest) (response *pb.EnrolResponse, err error) {
	conn, err := wire.Dial(d.Masters, config, wire.MaxRedial)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	logOutage := d.outageLogger()
	for pause := new(backoff); ; {
		err := conn.Ready(ctx, func(failure error) error {
			switch {
			case pki.IsReplaced(failure):
				return fmt.Errorf("cannot enrol: %w since the token was made: make another with `kmaster token create`", failure)
			case errors.Is(failure, pki.ErrUntrusted):
				return fmt.Errorf("cannot enrol: %w; check that --master and --token belong together", failure)
			case errors.Is(failure, wire.ErrNotAMaster):
				return fmt.Errorf("cannot enrol: %w", failure)
			}
			logOutage(failure) // of a wrong clock too, which a machine that has just booted may yet set
			return nil
		})
		if err != nil {
			return nil, err
		}
		request.Addresses = withFirst(request.Addresses, conn.LocalAddress())
		response, err = pb.NewEnrolmentServiceClient(conn).Enrol(ctx, request)
		if err == nil {
			return response, nil
		} else if !transient(err) {
			return nil, errors.New("the master refused to enrol this node: " + status.Convert(err).Message())
		}
		logOutage(err)
		if err := pause.wait(ctx); err != nil {
			return nil, err
		}
	}
}

// withFirst moves the address that reached the master to the front, as the likeliest to be right for other nodes too.
func withFirst(addresses []string, local string) []string {
	if at := slices.Index(addresses, local); at > 0 {
		return slices.Concat([]string{local}, addresses[:at], addresses[at+1:])
	}
	return addresses
}
