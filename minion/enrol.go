package minion

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"google.golang.org/grpc/status"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/value"
	"kmaster/minion/system/grains"
	pb "kmaster/proto/kmaster/v1"
)

// enrol trades the token for a certificate. It waits for a master, and gives up at a refusal.
func (d Daemon) enrol(ctx context.Context, who *identity) (*identity, error) {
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
	request := &pb.EnrolRequest{TokenId: token.ID, TokenSecret: token.Secret, Node: value.Str(found.Get("id")), Addresses: ownAddresses(found)}
	if err := wire.CheckName("node ID", request.Node); err != nil {
		return nil, err
	}
	if request.CertificateRequest, err = d.certificateRequest(who); err != nil {
		return nil, err
	}
	response, err := d.askToEnrol(ctx, token.CA, request)
	if err != nil {
		return nil, err
	}
	who.ID, who.Cert, who.CA, who.TokenID = request.Node, pki.EncodeCertificate(response.Certificate), token.CA, token.ID
	if err := d.saveIdentity(who); err != nil {
		return nil, err
	}
	d.Log.Info("enrolled", "id", who.ID)
	return who, nil
}

func (d Daemon) certificateRequest(who *identity) ([]byte, error) {
	if who.Key == "" {
		key, err := pki.NewKey()
		if err != nil {
			return nil, err
		}
		if who.Key, err = pki.EncodeKey(key); err != nil {
			return nil, err
		}
		if err := d.saveIdentity(who); err != nil {
			return nil, err
		}
	}
	key, err := pki.ParseKey(who.Key)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.identityPath(), err)
	}
	return pki.NewRequest(key)
}

func (d Daemon) askToEnrol(ctx context.Context, ca pki.Pin, request *pb.EnrolRequest) (response *pb.EnrolResponse, err error) {
	conn, err := wire.Dial(d.Masters, pki.ClientConfig(ca), wire.MaxRedial)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	complain := d.complainer()
	for pause := new(backoff); ; {
		err := conn.Ready(ctx, func(failure error) error {
			switch {
			case errors.Is(failure, pki.ErrUntrusted):
				return fmt.Errorf("cannot enrol: %w; check that --master and --token belong together", failure)
			case errors.Is(failure, wire.ErrNotAMaster):
				return fmt.Errorf("cannot enrol: %w", failure)
			}
			complain(failure) // of a wrong clock too, which a machine that has just booted may yet set
			return nil
		})
		if err != nil {
			return nil, err
		}
		request.Addresses = withFirst(request.Addresses, conn.LocalAddress())
		if response, err = pb.NewEnrolmentServiceClient(conn).Enrol(ctx, request); err == nil {
			return response, nil
		} else if !transient(err) {
			return nil, errors.New("the master refused to enrol this node: " + status.Convert(err).Message())
		}
		complain(err)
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

// ownAddresses lists the addresses at which other machines may reach this one.
func ownAddresses(found *value.Dict) []string {
	var addresses []string
	for _, family := range []string{"ipv4", "ipv6"} {
		items, _ := value.AsSequence(found.Get(family))
		for _, item := range items {
			if address, err := netip.ParseAddr(value.Str(item)); err == nil && address.IsGlobalUnicast() {
				addresses = append(addresses, address.String())
			}
		}
	}
	return addresses[:min(len(addresses), wire.MaxAddresses)]
}
