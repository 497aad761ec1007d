package connect

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

// renewalWait keeps a renewal that could be put off from delaying the command for long.
const renewalWait = 3 * time.Second

// renewIfDue gives config a new certificate if its own is near or past its end, and saves that in the config file.
func renewIfDue(cmd *cobra.Command, config *client.Config) error {
	now := time.Now()
	if ca, err := pki.ParseCertificate(config.CA); err == nil && pki.CAWarning(ca, now) != "" {
		cli.Warn(cmd, pki.CAWarning(ca, now))
	}
	old, _ := pki.ParseCertificate(config.Cert) // client.New says what is wrong with it
	if old == nil || !pki.IsDue(old, now) {
		return nil
	}
	usable, attempt := now.Before(old.NotAfter), *config
	if usable {
		attempt.Wait = min(config.Wait, renewalWait)
	}
	master, err := client.New(attempt)
	if err != nil {
		return err
	}
	defer master.Close()
	renewed, err := master.Renew(cmd.Context())
	if err != nil && usable && !wire.IsMistake(err) {
		cli.Warn(cmd, fmt.Sprintf("the certificate expires at %s, and could not be renewed: %v", console.LocalTime(old.NotAfter), err))
		return nil
	} else if err != nil {
		return err
	}
	if fresh, err := pki.ParseCertificate(renewed); err == nil && pki.IsDue(fresh, now) {
		cli.Warn(cmd, fmt.Sprintf("%v, since a new certificate is already near its end: compare `date -u` on both, and set the wrong one", pki.ErrClock))
	}
	path, err := cli.ReplaceSetting(cmd, "cert", config.Cert, renewed)
	config.Cert = renewed
	switch {
	case err == nil:
		cli.Note(cmd, "Renewed the certificate in %s.", path)
	case pki.IdentityOf(old).Name == BuiltInAdmin:
		cli.Warn(cmd, fmt.Sprintf("these credentials stop working at %s, as a renewal cannot be saved (%v): "+
			"copy admin.yaml from a master again, or see `kmaster users add`", console.LocalTime(old.NotAfter), err))
	default:
		cli.Warn(cmd, fmt.Sprintf("the certificate was renewed for this command only (%v), which works for as long as it is used regularly: "+
			"to save a renewal, run `kmaster whoami` with a writable copy of the file", err))
	}
	return nil
}
