package connect

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	"kmaster/internal/ui/cli"
)

func credentialsIn(file *cli.SettingsFile) pki.Credentials {
	return pki.Credentials{CA: file.Get("ca"), Cert: file.Get("cert"), Key: file.Get("key")}
}

func reread(cmd *cobra.Command) (pki.Credentials, error) {
	file, err := cli.ReadSettingsFile(cmd)
	if err != nil {
		return pki.Credentials{}, err
	}
	return credentialsIn(file), nil
}

// sourceOf returns the file that a client's credentials come from. If that has new ones, the client takes them.
func sourceOf(cmd *cobra.Command, master *client.Client) (*cli.SettingsFile, error) {
	file, err := cli.ReadSettingsFile(cmd)
	if err == nil && !master.HasKeyOf(credentialsIn(file)) && !master.Reread(cmd.Context()) {
		return nil, errors.New("the credentials do not come from " + file.Path)
	}
	return file, err
}

// isMastersOwn reports whether a file is the admin.yaml in a master's data folder, which that master rewrites.
func isMastersOwn(file *cli.SettingsFile) bool {
	_, err := os.Stat(filepath.Join(filepath.Dir(file.Path), "seal.key"))
	return filepath.Base(file.Path) == "admin.yaml" && err == nil
}

// onNewCA moves a user's file to the new CA. A copy of admin.yaml is left behind, since it may be a removed master's.
func onNewCA(cmd *cobra.Command) func(context.Context, *client.Client) {
	warned := false
	return func(ctx context.Context, master *client.Client) {
		if master.Reread(ctx) {
			return
		}
		warning := ""
		if master.Name() != BuiltInAdmin {
			if err := reissue(ctx, cmd, master); err != nil {
				warning = fmt.Sprintf("they could not be renewed (%v): before then, run `kmaster whoami` with a writable copy of the file", err)
			}
		} else if file, err := sourceOf(cmd, master); !runsRotation(cmd) && (err != nil || !isMastersOwn(file)) {
			warning = "only `kmaster keys rotate` renews a copy of admin.yaml: afterwards, copy it from a master again"
		}
		if warning != "" && !warned {
			warned = true
			cli.Warn(cmd, "these credentials stop working when the rotation of the cluster's CA ends, and "+warning)
		}
	}
}

func runsRotation(cmd *cobra.Command) bool { return cmd.Annotations[RotatesKeys] != "" }

// RotatesKeys is the annotation of the command that calls MoveToNewCA.
const RotatesKeys = "rotates-keys"

func reissue(ctx context.Context, cmd *cobra.Command, master *client.Client) error {
	file, err := sourceOf(cmd, master)
	if err == nil {
		err = file.CheckWritable()
	}
	if err != nil {
		return err
	}
	return master.Reissue(ctx, func(next pki.Credentials) error {
		old := credentialsIn(file)
		if err := errors.Join(file.Replace("ca", old.CA, next.CA), file.Replace("cert", old.Cert, next.Cert), file.Replace("key", old.Key, next.Key)); err != nil {
			return err
		}
		if err := file.Save(); err != nil {
			return err
		}
		cli.Note(cmd, "Moved %s to the cluster's new CA.", file.Path)
		return nil
	})
}

// PrepareForNewCA refuses credentials that a rotation of the cluster's CA would cut off. It reports whether the
// rotation must wait until MoveToNewCA has replaced them.
func PrepareForNewCA(cmd *cobra.Command, master *client.Client) (await bool, err error) {
	file, err := sourceOf(cmd, master)
	if err == nil && isMastersOwn(file) {
		return false, nil
	} else if err == nil {
		err = file.CheckWritable()
	}
	if err != nil {
		return false, fmt.Errorf("a new CA would cut you off, as your new credentials could not be saved (%w): pass --config with a writable copy of them", err)
	}
	return true, nil
}

// MoveToNewCA replaces the credentials of whoever runs a rotation, once that reissues, and lets the rotation go on.
func MoveToNewCA(cmd *cobra.Command, master *client.Client) error {
	if file, err := cli.ReadSettingsFile(cmd); err == nil && isMastersOwn(file) {
		return nil
	}
	if err := reissue(cmd.Context(), cmd, master); err != nil {
		return err
	}
	return master.ConfirmReissue(cmd.Context())
}
