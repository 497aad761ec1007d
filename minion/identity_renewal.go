package minion

import (
	"context"
	"time"

	"google.golang.org/grpc/status"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
)

const (
	// A timer does not notice that the machine was suspended or its clock set.
	longestRenewalWait = 10 * time.Minute
	renewalLimit       = 30 * time.Second
)

// renewIdentity renews the node's certificate whenever it is due, or has expired, until ctx ends.
func (d Daemon) renewIdentity(ctx context.Context, conn *wire.Conn, credentials *identity) {
	var logged time.Time
	for pause := new(backoff); ctx.Err() == nil; {
		cert := credentials.certificate()
		if !pki.IsDue(cert, time.Now()) {
			pause = new(backoff)
			select {
			case <-ctx.Done():
			case <-time.After(min(time.Until(pki.Renewal(cert)), longestRenewalWait)):
			}
			continue
		}
		if err := d.renew(ctx, conn, credentials); err != nil && ctx.Err() == nil && time.Since(logged) > logInterval {
			logged = time.Now()
			d.Log.Warn("cannot renew this node's certificate, and will keep trying", "expires", cert.NotAfter, "error", status.Convert(err).Message())
		}
		if pause.wait(ctx) != nil { // after a success too: by a wrong clock, the new certificate is due as well
			return
		}
	}
}

func (d Daemon) renew(ctx context.Context, conn *wire.Conn, credentials *identity) error {
	ctx, cancel := context.WithTimeout(ctx, renewalLimit)
	defer cancel()
	if err := conn.Ready(ctx, nil); err != nil {
		return err
	}
	credentials.changing.Lock()
	defer credentials.changing.Unlock()
	response, err := pb.NewEnrolmentServiceClient(conn).Renew(ctx, &pb.RenewRequest{})
	if err != nil {
		return err
	}
	text := pki.EncodeCertificate(response.Certificate)
	if err := credentials.use(text); err != nil {
		return err
	}
	expires := credentials.certificate().NotAfter
	if pki.IsDue(credentials.certificate(), time.Now()) {
		d.Log.Warn("this machine's clock or the master's is wrong: a new certificate is already near its end", "expires", expires)
	} else {
		d.Log.Info("certificate renewed", "expires", expires)
	}
	// If the disk is full, the old certificate stays there, and is renewed again after a restart.
	return d.saveIdentity(credentials.with(text, credentials.CA))
}
