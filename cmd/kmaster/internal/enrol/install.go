package enrol

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"kmaster/cmd/kmaster/internal/userdata"
	"kmaster/internal/api/client"
)

// withdrawTime bounds the visit to a host that has failed, which Ctrl-C does not end.
const withdrawTime = 20 * time.Second

var (
	//go:embed settings.sh
	settingsScript string
	//go:embed install.sh
	installScript string
	//go:embed withdraw.sh
	withdrawScript string
)

// installation is what a host that is not enrolled gets.
type installation struct {
	host     Host
	program  program
	settings string // as they were found
	kept     string // the lines of those that stay
}

// install returns nil once the node is online. Otherwise the token is revoked, or the error says that it is not.
func (e *Enroller) install(ctx context.Context, in installation) error {
	// A token that is made must be known, to be revoked. If this process is killed, it soon expires.
	lasting := context.WithoutCancel(ctx)
	grant := client.Grant{Roles: in.host.Roles, Provider: in.host.Provider, IDPattern: in.host.ID, Uses: 1, Apply: e.Apply}
	text, token, err := e.Master.CreateToken(lasting, grant, 2*e.Timeout+time.Minute)
	if err != nil {
		return err
	}
	variables := map[string]string{"settings_file": settingsFile, "old_settings": in.settings}
	if variables["new_settings"], err = newSettings(in.kept, in.host.ID, e.NodeMasters, text); err == nil {
		err = e.start(ctx, in, variables)
	}
	if err == nil {
		err = e.checkUsed(lasting, token)
	}
	if err == nil {
		return nil
	}
	if failure := e.Master.RevokeToken(lasting, token.ID); failure != nil {
		return fmt.Errorf("%v; its token is not revoked (%w), so run: kmaster token revoke %s", err, failure, token.ID) //nolint:errorlint // this is a failure, whatever the first was
	}
	if node, failure := e.Master.FindNode(lasting, in.host.ID); !errors.Is(err, errTaken) && (node != nil || failure != nil) {
		return fmt.Errorf("%w; it may have enrolled, so run this command again", err)
	}
	// This fails, and changes nothing, on a host that did not get as far as the new settings.
	output, _ := e.SSH.run(lasting, in.host, withdrawTime, script{text: settingsScript + withdrawScript, variables: variables})
	if log := summary(answers(output)["log"]); log != "" {
		return fmt.Errorf("%w; kminion said: %s", err, log)
	}
	return err
}

func (e *Enroller) start(ctx context.Context, in installation, settings map[string]string) error {
	variables := map[string]string{"url": in.program.url, "sha256": in.program.sha256, "unit": userdata.Unit(), "unit_file": unitFile}
	maps.Copy(variables, settings)
	if _, err := e.SSH.run(ctx, in.host, e.Timeout, script{settingsScript + installScript, variables, in.program.content}); err != nil {
		return err
	}
	e.Progress(in.host, "waiting for "+in.host.ID+" to connect")
	return e.awaitOnline(ctx, in.host.ID)
}

var errTaken = errors.New("another machine has enrolled with its ID meanwhile")

// checkUsed makes sure that the node which is online is the one that got the token.
func (e *Enroller) checkUsed(ctx context.Context, token client.Token) error {
	usable, err := e.Master.Tokens(ctx)
	if slices.ContainsFunc(usable, func(other client.Token) bool { return other.ID == token.ID }) {
		return errTaken
	}
	return err
}
