package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"kmaster/internal/api/pki"
	pb "kmaster/proto/kmaster/v1"
)

// BuiltInAdmin is the user of the admin.yaml that each master writes.
const BuiltInAdmin = "admin"

// rotating is a client's credentials, which a rotation of the cluster's CA may replace while it runs.
type rotating struct {
	holder    atomic.Pointer[pki.Holder]
	presented atomic.Pointer[pki.Chain] // by the last master that knew the client's CA
	offered   atomic.Bool               // that master had a newer one, and newCA has yet to hear of it
	telling   sync.Mutex                // held while newCA runs, which makes calls itself

	reread func() (pki.Credentials, error)
	newCA  func(context.Context, *Client)
}

func (r *rotating) ca() pki.Pin { return r.holder.Load().CA }

// Name returns the user whom the client's certificate names.
func (r *rotating) Name() string { return pki.IdentityOf(r.holder.Load().Certificate.Leaf).Name }

// HasKeyOf reports whether the client calls with the key of some credentials.
func (r *rotating) HasKeyOf(credentials pki.Credentials) bool {
	other, err := holderOf(credentials)
	return err == nil && bytes.Equal(other.Certificate.Leaf.RawSubjectPublicKeyInfo, r.holder.Load().Certificate.Leaf.RawSubjectPublicKeyInfo)
}

func (r *rotating) tlsConfig() *tls.Config {
	config := pki.HolderConfig(r.holder.Load)
	verify := config.VerifyConnection
	config.VerifyConnection = func(state tls.ConnectionState) error {
		err, chain := verify(state), pki.Chain(state.PeerCertificates)
		if err == nil || pki.IsReplaced(err) {
			r.presented.Store(&chain)
			r.offered.Store(chain.HasNewerCA(r.ca()))
		}
		return err
	}
	return config
}

// clusterHasHad reports whether the last master named a CA as its cluster's, now or formerly.
func (r *rotating) clusterHasHad(ca pki.Pin) bool {
	chain := r.presented.Load()
	return chain != nil && chain.HasCA(ca)
}

// tellOfNewCA is called with a connection, before a call.
func (c *Client) tellOfNewCA(ctx context.Context) {
	if c.newCA != nil && c.offered.Load() && c.telling.TryLock() {
		defer c.telling.Unlock()
		c.offered.Store(false)
		c.newCA(ctx, c)
	}
}

// Reread takes the credentials from their file again, if a master or another command has since put the same user's
// for another of the cluster's CAs there. It reports whether it has.
func (c *Client) Reread(ctx context.Context) bool {
	holder := c.otherInFile()
	if holder != nil && !c.clusterHasHad(holder.CA) { // the last handshake may be older than that CA
		c.shakeHands(ctx)
	}
	return c.adopt(holder)
}

// otherInFile returns what the file holds, if that is the same user's for another CA.
func (c *Client) otherInFile() *pki.Holder {
	if c.reread == nil {
		return nil
	}
	credentials, err := c.reread()
	if err != nil {
		return nil
	}
	holder, err := holderOf(credentials)
	if err != nil || holder.CA == c.ca() || pki.IdentityOf(holder.Certificate.Leaf).Name != c.Name() {
		return nil
	}
	return holder
}

// shakeHands learns which CAs a master presents now, if one answers.
func (c *Client) shakeHands(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, c.wait)
	defer cancel()
	if conn, err := c.conn.Another(time.Second); err == nil {
		defer conn.Close()
		_ = conn.Ready(ctx, func(failure error) error { return failure }) // a replaced CA fails, and still tells
	}
}

// adopt takes up credentials, which may be nil, if they are for this cluster.
func (c *Client) adopt(holder *pki.Holder) bool {
	if holder == nil || !c.clusterHasHad(holder.CA) {
		return false
	}
	c.use(holder)
	return true
}

func (c *Client) use(holder *pki.Holder) {
	c.holder.Store(holder)
	c.offered.Store(false)
	c.conn.Reconnect()
}

// Reissue gets a new key certified by the CA that a rotation has made, has save store that, and goes on with it.
// It does nothing unless the rotation has come that far, and the client's CA is the old one.
func (c *Client) Reissue(ctx context.Context, save func(pki.Credentials) error) error {
	key, request, err := pki.NewKeyAndRequest()
	if err != nil {
		return err
	}
	response, err := call(ctx, c, pb.NewEnrolmentServiceClient(c.conn).Reissue, &pb.ReissueRequest{CertificateRequest: request})
	if err != nil || response.Certificate == nil {
		return err
	}
	credentials := pki.Credentials{CA: pki.EncodeCertificate(response.Ca), Cert: pki.EncodeCertificate(response.Certificate), Key: cmp.Or(response.Key, key)}
	holder, err := holderOf(credentials)
	if err == nil {
		err = save(credentials)
	}
	if err == nil {
		c.use(holder)
	}
	return err
}

// ConfirmReissue tells a rotation that the credentials in use are stored.
func (c *Client) ConfirmReissue(ctx context.Context) error {
	_, err := call(ctx, c, pb.NewEnrolmentServiceClient(c.conn).ConfirmReissue, &pb.ConfirmReissueRequest{})
	return err
}

// onReplacedCA returns nil if the client has newer credentials to try, and otherwise the way back in.
func (c *Client) onReplacedCA(replaced *pki.ReplacedError) error {
	switch name := c.Name(); {
	case replaced.CA != c.ca() || c.adopt(c.otherInFile()):
		return nil
	case name == BuiltInAdmin:
		return fmt.Errorf("%w since this admin.yaml was written: take the one that is now in the data folder of a master", replaced)
	default:
		return fmt.Errorf("%w, and these credentials were not renewed meanwhile: have an admin run `kmaster users remove %s` and `kmaster users add %[2]s`", replaced, name)
	}
}
