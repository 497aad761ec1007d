package minion

import (
	"context"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/status"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/sets"
	pb "kmaster/proto/kmaster/v1"
)

// replaceKey moves the node to the cluster's new CA, with a new key. It tries until that is done or ctx ends.
func (l *link) replaceKey(ctx context.Context, request *pb.ReplaceKey) {
	var logged time.Time
	for pause := new(backoff); ; {
		err := l.reissue(ctx, request)
		if err == nil || pause.wait(ctx) != nil {
			return
		}
		if time.Since(logged) > logInterval {
			logged = time.Now()
			l.Log.Warn("cannot move to the cluster's new CA, and will keep trying", "error", status.Convert(err).Message())
		}
	}
}

// reissue stores the key, the certificate and the CA in one write, and only then uses them.
func (l *link) reissue(ctx context.Context, request *pb.ReplaceKey) error {
	ctx, cancel := context.WithTimeout(ctx, renewalLimit)
	defer cancel()
	own := l.credentials
	own.changing.Lock()
	defer own.changing.Unlock()
	if pki.IdentityOf(own.certificate()).Replaces == hex.EncodeToString(request.KeyHash) { // the connection is older than the key
		l.conn.Reconnect()
		return nil
	}
	key, signed, err := pki.NewKeyAndRequest()
	if err != nil {
		return err
	}
	response, err := pb.NewEnrolmentServiceClient(l.conn).Reissue(ctx, &pb.ReissueRequest{CertificateRequest: signed})
	if err != nil {
		return err
	}
	ca, err := x509.ParseCertificate(response.Ca)
	if err != nil {
		return errors.New("the master has no new CA")
	}
	next := own.with(pki.EncodeCertificate(response.Certificate), pki.PinOf(ca))
	next.Key = key
	if err := next.use(next.Cert); err != nil {
		return err
	}
	if err := l.saveIdentity(next); err != nil {
		return err
	}
	own.Key, own.Cert, own.CA, own.FormerCAs = next.Key, next.Cert, next.CA, next.FormerCAs
	own.current.Store(next.current.Load())
	l.Log.Info("moved to the cluster's new CA", "ca", next.CA)
	l.conn.Reconnect()
	return nil
}

// enrolAgain is for a node whose token pins a CA that it has never had. If a rotation has left it out, the token tells
// it whom to trust, and the masters know it by its key.
func (d Daemon) enrolAgain(ctx context.Context, credentials *identity) (*identity, error) {
	known, err := d.loadMasters(credentials)
	if err != nil {
		return nil, err
	}
	d.ID, d.Masters = credentials.ID, sets.Union(d.Masters, known.Masters)
	again, err := d.enrol(ctx, credentials)
	switch {
	case pki.IsReplaced(err): // the token is older than the node
		return credentials, nil
	case errors.Is(err, pki.ErrUntrusted):
		return nil, fmt.Errorf("the token is for another cluster than the one %s is enrolled in: to move the node, remove %s", credentials.ID, d.identityPath())
	}
	return again, err
}
