package server

import (
	"context"
	"crypto/x509"
	"strings"
	"sync"
	"time"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/durable"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/auth"
	"kmaster/server/fsm"
)

// minCertificateLife leaves room to renew, given that certificates count in whole seconds.
const minCertificateLife = 3 * time.Second

// adminFile is this master's admin.yaml, as it was last written.
type adminFile struct {
	path, seed, addresses string
	cert                  *x509.Certificate
	generation            uint32    // of the CA
	warned                time.Time // of the CA's expiry
}

// refreshAdminFile writes the file if its key was revoked, its certificate is due, or the masters or the CA have changed.
func (s *Server) refreshAdminFile(file *adminFile) error {
	now, ca := time.Now(), s.CAs().Issuer
	if warning := pki.CAWarning(ca.Certificate, now); warning != "" && now.Sub(file.warned) > 24*time.Hour {
		s.Log.Warn(warning)
		file.warned = now
	}
	seed, addresses := s.Store.User(fsm.BuiltInAdmin).Seed, strings.Join(s.Store.Addresses(s.Advertised), ",")
	if file.cert != nil && !pki.IsDue(file.cert, now) && file.seed == seed && file.addresses == addresses && file.generation == ca.Generation {
		return nil
	}
	key, _, err := auth.AdminKey(ca, seed)
	if err != nil {
		return err
	}
	cert, err := ca.Issue(pki.Identity{Role: pki.User, Name: fsm.BuiltInAdmin}, key.Public())
	if err != nil {
		return err
	}
	credentials := pki.Credentials{Master: addresses, CA: pki.EncodeCertificate(ca.Certificate.Raw), Cert: pki.EncodeCertificate(cert.Raw)}
	if credentials.Key, err = pki.EncodeKey(key); err != nil {
		return err
	}
	data, err := credentials.Encode("Whoever has this file is root on every node. `kmaster users remove admin` revokes every copy of it.")
	if err != nil {
		return err
	}
	if err := durable.WriteFile(file.path, data, 0o600); err != nil {
		return err
	}
	file.seed, file.addresses, file.cert, file.generation = seed, addresses, cert, ca.Generation
	return nil
}

// followAccess ends revoked streams and rewrites admin.yaml at each change of nodes, users, masters and CAs, until ctx ends.
func (s *Server) followAccess(ctx context.Context, file *adminFile) {
	var watching sync.WaitGroup
	defer watching.Wait()
	roster := make(chan struct{})
	watching.Go(func() {
		s.Store.WatchRoster(ctx, func(*storepb.Roster) {
			select {
			case roster <- struct{}{}:
			case <-ctx.Done():
			}
		})
	})
	served := make(chan *storepb.Authority, 1)
	watching.Go(func() { s.confirmCAs(ctx, served) })
	ticker := time.NewTicker(min(time.Minute, time.Until(s.CAs().Issuer.Expiry())/10))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.Store.AccessChanged():
		case <-roster:
		case <-ticker.C:
		}
		authority := s.Store.Authority()
		s.Guard.ReviewStreams()
		if err := s.refreshAdminFile(file); err != nil {
			s.Log.Error("cannot rewrite admin.yaml", "error", err)
			continue
		}
		select { // only the latest counts
		case <-served:
		default:
		}
		served <- authority
	}
}
