package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	"kmaster/internal/base/wait"
	"kmaster/internal/salt/tree"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
	pb "kmaster/proto/kmaster/v1"
)

const (
	rotationPoll = 250 * time.Millisecond
	// remedyGrace lets the leader see that a user has just done what a wait asks for.
	remedyGrace = 2 * time.Second
	secretsKey  = pki.OwnKind + "/secrets"
	ownCA       = pki.OwnKind + "/kmaster"
)

// rotate is one run of `kmaster keys rotate`.
type rotate struct {
	selection           client.KeySelection
	dryRun, yes, detach bool
	output              *cli.Output
	config              *client.Config
	location            *tree.Options
}

func keysRotateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rotate [NAME...]",
		Short: "Replace keys: trust both, reissue, and drop the old",
		Long: `Replace keys in three phases: trust the new beside the old, reissue with the new, and drop the old.
Keys that are named together share their phases. The masters carry it out, so Ctrl-C stops watching and leaves it running.
The same command follows it again, or resumes it after a failure. On a terminal, rotate lists the phases and asks first.
Where two keys have one name, write ca/NAME, shared/NAME or own/NAME.`,
		Example: `  kmaster keys rotate kubernetes service-account --dry-run
  kmaster keys rotate etcd --yes
  kmaster keys rotate --all --detach`,
		Args:        cobra.ArbitraryArgs,
		Annotations: map[string]string{connect.RotatesKeys: "true"},
	}
	r := &rotate{output: cli.AddOutput(cmd), location: cli.AddTreeLocation(cmd)}
	flags := cmd.Flags()
	flags.BoolVar(&r.selection.All, "all", false, "rotate every key, kmaster's own too")
	flags.BoolVar(&r.selection.SkipOffline, "skip-offline", false, "leave out the nodes and masters that are offline")
	flags.BoolVar(&r.dryRun, "dry-run", false, "show what would happen, and change nothing")
	flags.BoolVarP(&r.yes, "yes", "y", false, "do not ask for confirmation")
	flags.BoolVar(&r.detach, "detach", false, "print the rotation's ID and leave it running")
	cli.CommandLineOnly(cmd, "all", "skip-offline")
	r.config = connect.Run(cmd, r.run)
	flags.Lookup("wait").Usage = "how long to wait for a master, or to watch a rotation that waits for an offline node"
	return cmd
}

func (r *rotate) run(cmd *cobra.Command, master *client.Client, names []string) error {
	if r.selection.All == (len(names) > 0) {
		return cli.Usagef("name some keys or pass --all, but not both; `kmaster keys list` has the names")
	}
	r.selection.Names = names
	preview, err := r.preview(cmd, master)
	switch {
	case err != nil:
		return err
	case r.dryRun && r.output.IsJSON():
		return cli.WriteJSON(cmd.OutOrStdout(), preview)
	case r.dryRun:
		return printRotationPreview(cmd.OutOrStdout(), preview)
	}
	if err := printRotationPreview(cmd.ErrOrStderr(), preview); err != nil {
		return err
	}
	if !r.yes && console.IsTerminal(cmd.InOrStdin()) && confirm(cmd) != nil {
		return errors.New("not confirmed; nothing was changed")
	}
	resumes, verb := "", "has started"
	if preview.Resumes != nil {
		resumes, verb = preview.Resumes.ID, "goes on"
	}
	rotation, err := master.RotateKeys(cmd.Context(), r.selection, resumes)
	switch {
	case errors.Is(err, client.ErrNoMaster), errors.Is(err, client.ErrNoQuorum), errors.Is(err, context.Canceled):
		return cli.ExitWith(cli.Unknown, fmt.Errorf("the rotation may have started, which `kmaster keys list` shows: %w", err))
	case err != nil:
		return err
	case r.detach:
		cli.Note(cmd, "Follow it with: kmaster keys list")
		if r.selection.AwaitCaller {
			cli.Warn(cmd, "the new CA will wait until your credentials are moved to it, which `"+rotation.Command+"` does while the rotation is open")
		}
		return printResult(cmd, r.output, rotation, rotation.ID)
	}
	cli.Note(cmd, "Rotation %s %s.", rotation.ID, verb)
	rotation, err = r.follow(cmd, master, rotation)
	return r.conclude(cmd, master, rotation, err)
}

// preview completes the selection, for the keys that need something of the caller.
func (r *rotate) preview(cmd *cobra.Command, master *client.Client) (client.RotationPreview, error) {
	preview, err := master.PreviewRotation(cmd.Context(), r.selection)
	if err == nil && preview.Has(ownCA) {
		r.selection.AwaitCaller, err = connect.PrepareForNewCA(cmd, master)
	}
	if err == nil && preview.Has(secretsKey) {
		r.selection.TreeHasSecrets, err = treeHasSecrets(cmd, r.location)
	}
	if err != nil || !r.selection.AwaitCaller && !r.selection.TreeHasSecrets {
		return preview, err
	}
	return master.PreviewRotation(cmd.Context(), r.selection)
}

// reissuesOwnCA reports whether users may now move to the cluster's new CA.
func reissuesOwnCA(rotation client.Rotation) bool {
	if rotation.Phase != pki.PhaseName(pb.RotationPhase_ROTATION_PHASE_REISSUE) {
		return false
	}
	step := rotation.Steps[rotation.Position]
	return step.Started != nil && slices.Contains(step.Keys, ownCA)
}

func printRotationPreview(w io.Writer, preview client.RotationPreview) error {
	var text strings.Builder
	before := 0
	if open := preview.Resumes; open != nil {
		before = open.Position
		fmt.Fprintf(&text, "The rotation %s of %s is open, and has these phases left.\n", open.ID, console.Line(open.User))
	}
	for i, phase := range preview.Phases {
		fmt.Fprintln(&text, phaseTitle(before+i, before+len(preview.Phases), phase.Phase, phase.Keys))
		for _, effect := range phase.Effects {
			mark := ""
			if effect.Warning {
				mark = "Warning: "
			}
			fmt.Fprintf(&text, "  %s%s\n", mark, describeEffect(effect))
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func phaseTitle(index, count int, phase string, keys []string) string {
	return console.Line(fmt.Sprintf("Phase %d of %d, %s: %s", index+1, count, phase, strings.Join(keys, ", ")))
}

// follow returns once a rotation has ended, has stopped, or needs more than time. The result is the last that is known.
func (r *rotate) follow(cmd *cobra.Command, master *client.Client, rotation client.Rotation) (client.Rotation, error) {
	announced, toldWaits, allOnline, noRemedy := rotation.Position, "", time.Now(), time.Now()
	for {
		for ; announced <= min(rotation.Position, len(rotation.Steps)-1); announced++ {
			step := rotation.Steps[announced]
			cli.Note(cmd, "%s", phaseTitle(announced, len(rotation.Steps), step.Phase, step.Keys))
		}
		if waits := describeWaits(rotation.Waits); waits != "" && waits != toldWaits {
			cli.Note(cmd, "  Waiting for %s.", waits)
			toldWaits = waits
		}
		if r.selection.SkipOffline || !slices.ContainsFunc(rotation.Waits, func(w client.RotationWait) bool { return w.Offline }) {
			allOnline = time.Now()
		}
		if reissuesOwnCA(rotation) {
			if err := connect.MoveToNewCA(cmd, master); err != nil {
				return rotation, err
			}
		}
		// A new CA's remedy is this very command.
		if reissuesOwnCA(rotation) || !slices.ContainsFunc(rotation.Waits, func(w client.RotationWait) bool { return w.Remedy != "" }) {
			noRemedy = time.Now()
		}
		if rotation.Status != client.RotationRunning || time.Since(noRemedy) > remedyGrace || time.Since(allOnline) > max(r.config.Wait, rotationPoll) {
			return rotation, nil
		}
		if err := wait.Sleep(cmd.Context(), rotationPoll); err != nil {
			return rotation, err
		}
		latest, err := master.Rotation(cmd.Context(), rotation.ID)
		if err != nil {
			return rotation, err
		}
		rotation = latest
	}
}

// conclude prints the outcome, and chooses the exit code as an apply would.
func (r *rotate) conclude(cmd *cobra.Command, master *client.Client, rotation client.Rotation, lost error) error {
	if r.output.IsJSON() {
		if err := cli.WriteJSON(cmd.OutOrStdout(), rotation); err != nil {
			return err
		}
	}
	switch {
	case errors.Is(lost, context.Canceled):
		return cli.ExitWith(cli.Unknown, fmt.Errorf("the rotation %s carries on: see `kmaster keys list`", rotation.ID))
	case lost != nil:
		return cli.ExitWith(cli.Unknown, fmt.Errorf("the outcome of the rotation %s is unknown, until `kmaster keys list` shows it: %w", rotation.ID, lost))
	case rotation.Status == client.RotationStopped:
		return errors.New(stoppedRotation(rotation))
	case rotation.Status == client.RotationRunning:
		advice := ""
		if !r.selection.SkipOffline && slices.ContainsFunc(rotation.Waits, func(w client.RotationWait) bool { return w.Offline }) {
			advice = fmt.Sprintf(". To leave them out: `%s --skip-offline`", rotation.Command)
		}
		return cli.ExitWith(cli.Incomplete, fmt.Errorf("the rotation is not done. It stays open, and goes on by itself after waiting for %s%s", describeWaits(rotation.Waits), advice))
	}
	if len(rotation.Skipped) > 0 {
		cli.Warn(cmd, "left out for being offline: "+someNames(rotation.Skipped, len(rotation.Skipped)))
	}
	keys, err := master.Keys(cmd.Context())
	if err != nil {
		cli.Warn(cmd, "cannot list the new keys: "+err.Error())
	}
	for _, key := range keys {
		if slices.Contains(rotation.Keys, key.ID) {
			warnOfLeftovers(cmd, key)
		}
	}
	if r.output.IsJSON() {
		return nil
	}
	took := rotation.Finished.Sub(rotation.Started).Round(time.Second)
	return printResult(cmd, r.output, nil, fmt.Sprintf("Rotated %s in %s.", strings.Join(rotation.Keys, ", "), took))
}
