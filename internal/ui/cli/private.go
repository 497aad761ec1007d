package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// PrivateOutput is for a command that prints a credential, and comes before it makes one. If stdout is a file that other
// users have access to, as a shell's > leaves it, the file gets the mode 0600.
func PrivateOutput(cmd *cobra.Command) error {
	file, ok := cmd.OutOrStdout().(*os.File)
	if !ok {
		return nil
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Mode().Perm()&0o077 == 0 {
		return err
	}
	_ = file.Chmod(0o600) // some file systems ignore it without an error, so the mode is what counts
	if info, err = file.Stat(); err != nil || info.Mode().Perm()&0o077 == 0 {
		return err
	}
	return fmt.Errorf("the output holds a credential, and goes to a file whose mode %04o cannot be changed to 0600: "+
		"write to a file of your own, or through a pipe", info.Mode().Perm())
}
