package fleet

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/api/transfer"
	"kmaster/internal/base/durable"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
	"kmaster/internal/ui/jobview"
	pb "kmaster/proto/kmaster/v1"
)

// cancelWait is how long an interrupted copy tries to cancel its job.
const cancelWait = 3 * time.Second

// copyRequest is the command line of a copy.
type copyRequest struct {
	spec   client.Spec
	view   *jobview.Flags
	local  string
	force  bool
	maxGiB uint32
}

func copyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "copy SOURCE DESTINATION",
		Short: "Fetch a file from a node, or put one on nodes",
		Long: "Fetch a file from a node, or put one on nodes. A file on a node is NODE:/PATH, or /PATH with --target.\n" +
			"The copy has mode 0600, and appears only when it is whole. No master keeps any of it.",
		Example: "  kmaster copy db1:/var/backups/shop.sql shop.sql\n  kmaster copy shop.sql db2:/var/backups/\n" +
			"  kmaster copy --target role:db shop.sql /var/backups/shop.sql --force",
		Args: cobra.ExactArgs(2),
	}
	r := &copyRequest{spec: client.Spec{Kind: client.Copy}, view: jobview.AddFormatFlags(cmd)}
	flags := cmd.Flags()
	flags.StringVarP(&r.spec.Target, "target", "t", "", "nodes to put the file on, as a compound `expression`")
	flags.BoolVar(&r.spec.SkipOffline, "skip-offline", false, "leave out the nodes that are offline")
	flags.BoolVar(&r.force, "force", false, "replace a file that exists")
	flags.Uint32Var(&r.maxGiB, "max-gib", 16, "refuse to fetch a file of more GiB than this")
	flags.DurationVar(&r.spec.Timeout, "timeout", transfer.DefaultTimeout, "time limit of each node's transfer")
	cli.NeverEmpty(cmd, "target", "'*' means every node")
	cli.CommandLineOnly(cmd, "target", "force")
	var config *client.Config
	config = connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		r.spec.Wait = config.Wait
		if err := r.parse(args[0], args[1]); err != nil {
			return err
		}
		if r.spec.Copy.ToNode {
			if cli.OnCommandLine(cmd, "max-gib") {
				return cli.Usagef("--max-gib is for fetching a file")
			}
			return r.put(cmd, master)
		}
		return r.fetch(cmd, master)
	})
	flags.Lookup("wait").Usage = "how long to wait for a master or an offline node"
	return cmd
}

// splitRemote reads NODE:PATH. As for scp, a colon after a slash is part of a local name.
func splitRemote(word string) (node, file string, remote bool) {
	node, file, remote = strings.Cut(word, ":")
	return node, file, remote && node != "" && !strings.Contains(node, "/")
}

func (r *copyRequest) parse(source, destination string) error {
	from, fromPath, fetches := splitRemote(source)
	to, toPath, puts := splitRemote(destination)
	node := ""
	switch targeted := r.spec.Target != ""; {
	case r.spec.Timeout <= 0:
		return cli.Usagef("--timeout must be more than 0")
	case fetches && puts:
		return cli.Usagef("both files are on nodes: fetch the file first, or write a local name that has a colon as ./NAME")
	case targeted && (fetches || puts):
		return cli.Usagef("--target takes the place of NODE, and only puts a file on nodes: kmaster copy --target EXPR FILE /PATH")
	case targeted:
		r.local, r.spec.Copy = source, &pb.Copy{Path: destination, ToNode: true}
	case puts:
		node, r.local, r.spec.Copy = to, source, &pb.Copy{Path: toPath, ToNode: true}
	case fetches:
		node, r.local, r.spec.Copy = from, destination, &pb.Copy{Path: fromPath}
	default:
		return cli.Usagef("neither file is on a node: write one as NODE:/PATH, or pass --target")
	}
	switch {
	case strings.ContainsAny(node, "*?[], \t()@"):
		return cli.Usagef("%q is not a node's ID: --target puts a file on several nodes", node)
	case !path.IsAbs(r.spec.Copy.Path):
		return cli.Usagef("the path on the node must be absolute, and %q is not", r.spec.Copy.Path)
	case r.local == "-" || r.local == "":
		return cli.Usagef("name a file on this machine: a copy uses neither stdin nor stdout")
	case node != "":
		r.spec.Target = "L@" + node
	}
	return nil
}

func (r *copyRequest) put(cmd *cobra.Command, master *client.Client) error {
	file, err := os.OpenFile(r.local, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO is refused, not waited for
	if err != nil {
		return err
	}
	defer file.Close()
	source, err := transfer.NewSource(file, r.local)
	if err != nil {
		return err
	}
	if strings.HasSuffix(r.spec.Copy.Path, "/") {
		r.spec.Copy.Path += filepath.Base(r.local)
	}
	r.spec.Copy.Force = r.force
	return r.run(cmd, master, client.SendTransfers(source, r.spec.Timeout), "Sent")
}

// fetch names the file before the node is asked anything, so the node has no say in where it goes.
func (r *copyRequest) fetch(cmd *cobra.Command, master *client.Client) error {
	if info, err := os.Stat(r.local); err == nil && info.IsDir() || strings.HasSuffix(r.local, "/") {
		r.local = filepath.Join(r.local, path.Base(r.spec.Copy.Path))
	}
	folder, err := os.OpenRoot(filepath.Dir(r.local))
	if err != nil {
		return err
	}
	into, err := durable.Create(folder, filepath.Base(r.local), r.force)
	if err != nil {
		return transfer.ExplainExisting(r.local, err)
	}
	defer into.Close()
	return r.run(cmd, master, client.FetchTransfers(into, r.local, min(int64(r.maxGiB), math.MaxInt32)<<30, r.spec.Timeout), "Wrote")
}

// run cancels the job if it is interrupted: unlike other jobs, a copy cannot go on without its command.
func (r *copyRequest) run(cmd *cobra.Command, master *client.Client, transfers *client.Transfers, done string) error {
	job, err := master.Submit(cmd.Context(), r.spec)
	if err != nil {
		return codeIfLost(err)
	}
	if job.LeftOut > 0 {
		cli.Warn(cmd, "left out "+console.Count(job.LeftOut, "offline node"))
	}
	outcome := follow(cmd, r.view, func(observer client.Observer) (client.Job, error) {
		return master.FollowCopy(cmd.Context(), job, transfers, observer)
	})
	if file, moved := transfers.File(); moved {
		cli.Note(cmd, "%s %s: %s, SHA-256 %x.", done, r.local, transfer.Size(file.Size), file.SHA256)
	}
	if !errors.Is(cmd.Context().Err(), context.Canceled) {
		return outcome
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(cmd.Context()), cancelWait)
	defer stop()
	_, _ = master.Steer(ctx, job.ID, client.Cancel) // otherwise its nodes find that nobody comes
	return cli.ExitWith(cli.Unknown, fmt.Errorf("the copy was interrupted: `kmaster jobs show %s` says which nodes had finished", job.ID))
}
