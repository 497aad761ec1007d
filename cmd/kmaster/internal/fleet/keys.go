package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

func keysCommand() *cobra.Command {
	return listGroup("keys", "List and rotate CAs, shared keys and kmaster's own keys, and import PGP keys", keysListCommand, keysRotateCommand(), keysImportCommand(), keysRemoveCommand())
}

func keysListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the keys, who holds them, and what a rotation waits for",
		Example: "  kmaster keys list\n  kmaster keys list -o json",
		Args:    cobra.NoArgs,
	}
	output := cli.AddOutput(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) error {
		keys, err := master.Keys(cmd.Context())
		if err != nil {
			return err
		}
		defer warnOfKeys(cmd, keys)
		return listing[client.Key]{
			columns: []string{"NAME", "KIND", "FINGERPRINT", "AGE", "EXPIRES", "HELD BY", "ROTATION"},
			row:     keyRow,
			none:    "There are no keys.",
		}.print(cmd, output, keys)
	})
	return cmd
}

func keyRow(key client.Key) []string {
	age, expires := "", ""
	if key.Created != nil {
		age = roughAge(time.Since(*key.Created))
	}
	if key.Expires != nil {
		expires = key.Expires.Format(time.DateOnly)
	}
	heldBy := cmp.Or(key.HeldBy, console.Count(len(key.Nodes), "node"))
	return []string{key.Name, key.Kind, shortHash(key.Fingerprint), age, expires, heldBy, rotationCell(key)}
}

func roughAge(age time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case age < 2*time.Hour:
		return fmt.Sprintf("%dm", max(0, int(age/time.Minute)))
	case age < 2*day:
		return fmt.Sprintf("%dh", int(age/time.Hour))
	}
	return fmt.Sprintf("%dd", int(age/day))
}

func rotationCell(key client.Key) string {
	r := key.Rotation
	if r == nil {
		return ""
	}
	switch at := slices.IndexFunc(r.Steps[r.Position:], func(step client.RotationStep) bool { return slices.Contains(step.Keys, key.ID) }); {
	case at < 0:
		return "done"
	case at > 0:
		return "pending"
	case r.Status == client.RotationStopped:
		return r.Phase + ", stopped"
	}
	return r.Phase
}

// warnOfKeys says what the open rotation waits for, and what earlier ones have left.
func warnOfKeys(cmd *cobra.Command, keys []client.Key) {
	if at := slices.IndexFunc(keys, func(key client.Key) bool { return key.Rotation != nil }); at >= 0 {
		switch r := *keys[at].Rotation; {
		case r.Status == client.RotationStopped:
			cli.Warn(cmd, stoppedRotation(r))
		case len(r.Waits) > 0:
			cli.Note(cmd, "The rotation %s of %s waits for %s.", r.ID, r.User, describeWaits(r.Waits))
		}
	}
	for _, key := range keys {
		if key.Rotation == nil {
			warnOfLeftovers(cmd, key)
		}
	}
}

func warnOfLeftovers(cmd *cobra.Command, key client.Key) {
	if len(key.Behind) > 0 {
		cli.Warn(cmd, fmt.Sprintf("these may still have the old %s: %s", key.ID, someNames(key.Behind, len(key.Behind))))
	}
	for _, note := range key.Notes {
		if note.Warning {
			cli.Warn(cmd, describeEffect(note))
		} else {
			cli.Note(cmd, "%s", describeEffect(note))
		}
	}
}

func stoppedRotation(r client.Rotation) string {
	return fmt.Sprintf("the rotation has stopped in the phase %s, because %s. Once that is mended, `%s` resumes it", r.Phase, r.Error, r.Command)
}

func describeWaits(waits []client.RotationWait) string {
	var parts []string
	for _, w := range waits {
		text := w.What
		if w.Count > 0 {
			text += " (" + someNames(w.Names, w.Count) + ")"
		}
		parts = append(parts, withDetail(text, w.Remedy))
	}
	return console.Line(strings.Join(parts, ", and for "))
}

func describeEffect(effect client.Effect) string {
	if len(effect.Names) == 0 {
		return console.Line(effect.Text + ".")
	}
	return console.Line(effect.Text + " (" + someNames(effect.Names, len(effect.Names)) + ").")
}

// someNames lists the first few of count names.
func someNames(names []string, count int) string {
	const enough = 10
	names = names[:min(len(names), enough)]
	if more := count - len(names); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}

func keyIDs(ctx context.Context, master *client.Client) ([]cli.Candidate, error) {
	keys, err := master.Keys(ctx)
	return candidatesOf(keys, func(key client.Key) (string, string) {
		if slices.ContainsFunc(keys, func(other client.Key) bool { return other.Name == key.Name && other.ID != key.ID }) {
			return key.ID, key.Kind
		}
		return key.Name, key.Kind
	}), err
}
