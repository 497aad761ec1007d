package connect_test

import (
	"testing"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/ui/cli"
	"kmaster/test/must"
)

func TestOnlyACommandThatWantsAMasterNeedsItsSettings(t *testing.T) {
	cmd, wanted, runs := &cobra.Command{}, false, 0
	connect.RunIf(cmd, &wanted, func(_ *cobra.Command, master *client.Client, _ []string) error {
		must.Equal(t, "the master", master, nil)
		runs++
		return nil
	})
	must.Succeed(t, cmd.ParseFlags([]string{"--wait=-1s"}), cmd.RunE(cmd, nil))
	wanted = true
	must.FailWith(t, cmd.RunE(cmd, nil), "--wait cannot be negative")
	must.Equal(t, "the runs", runs, 1)
}

func TestACommandsOwnFlagDoesNotReplaceTheMastersCA(t *testing.T) {
	root, cmd := &cobra.Command{Use: "kmaster"}, &cobra.Command{Use: "kubeconfig", Run: func(*cobra.Command, []string) {}}
	own := cmd.Flags().String("ca", "", "")
	cli.CommandLineOnly(cmd, "ca")
	config := connect.AddFlags(cmd)
	root.AddCommand(cmd)
	cli.Prepare(root, "CONNECT_TEST")
	t.Setenv("CONNECT_TEST_CA", "PEM")
	root.SetArgs([]string{"kubeconfig", "--ca", "etcd"})
	must.Succeed(t, root.Execute())
	must.Equal(t, "the two", [2]string{*own, config.CA}, [2]string{"etcd", "PEM"})
}
