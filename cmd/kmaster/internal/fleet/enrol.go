package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/cmd/kmaster/internal/enrol"
	"kmaster/cmd/kmaster/internal/userdata"
	"kmaster/internal/api/client"
	"kmaster/internal/api/wire"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

const maxParallelHosts = 200

// enrolment is one run of `kmaster enrol`.
type enrolment struct {
	enrol.Enroller
	cmd         *cobra.Command
	output      *cli.Output
	file        string
	defaults    enrol.Host
	programs    []string
	url, sha256 string
}

func enrolCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "enrol [[USER@]HOST[:PORT]...]",
		Aliases: []string{"enroll"},
		Short:   "Install and enrol minions through ssh",
		Long: `Install kminion on each host through your own ssh, run it under systemd, and wait until it is online.
A user other than root needs sudo without a password. Each host gets a token that is good once, for its ID alone.
The ID is the host's name as you give it. A host that is enrolled already is left alone.

--file takes CSV with a header. Its columns are host, roles, id, provider, user, port and notes; only host is needed.`,
		Example: `  kmaster enrol web1 web2 --role web
  kmaster enrol admin@10.0.0.5 --id db1 --role db
  kmaster enrol --file hosts.csv --dry-run`,
	}
	e, flags := &enrolment{cmd: cmd, output: cli.AddOutput(cmd)}, cmd.Flags()
	flags.StringVarP(&e.file, "file", "f", "", "CSV `file` of hosts, or - for the standard input")
	flags.StringSliceVar(&e.defaults.Roles, "role", nil, "`role` of every host, beside those in the file (repeatable)")
	flags.StringVar(&e.defaults.Provider, "provider", "", "`provider` of the hosts that have none in the file")
	flags.StringVar(&e.defaults.ID, "id", "", "`ID` of the one host that is given (default: its name)")
	flags.BoolVar(&e.Apply, "apply", false, "have the nodes converge to the fleet default when they join, or come back behind it")
	flags.BoolVar(&e.DryRun, "dry-run", false, "log in to each host and say what would be done, and change nothing")
	flags.IntVar(&e.Parallel, "parallel", 10, "how many hosts to work on at once")
	flags.DurationVar(&e.Timeout, "timeout", 2*time.Minute, "how long each call of ssh may take, and a node to come online")
	flags.StringArrayVar(&e.programs, "minion", nil, "kminion, or a release archive, as a `file` for each architecture (repeatable; default: the kminion beside kmaster)")
	flags.StringVar(&e.url, "minion-url", "", "`URL` from which hosts download kminion, in place of --minion")
	flags.StringVar(&e.sha256, "minion-sha256", "", "SHA-256 of that file, in `hex`")
	flags.StringSliceVar(&e.NodeMasters, "node-master", nil, "the masters as hosts reach them, as `HOST:PORT,...` (default: --master)")
	flags.StringVar(&e.defaults.User, "ssh-user", "", "`user` for the hosts that name none (default: as ssh chooses)")
	flags.StringVar(&e.SSH.Config, "ssh-config", "", "`file` of settings for ssh, in place of ~/.ssh/config")
	flags.StringArrayVar(&e.SSH.Options, "ssh-option", nil, "`NAME=VALUE` for ssh's -o (repeatable)")
	cli.CommandLineOnly(cmd, "file", "role", "provider", "id", "apply", "timeout")
	cli.NeverEmpty(cmd, "id", "leave it out to use the host's name")
	config := connect.AddFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error { return e.run(config, args) }
	return cmd
}

func (e *enrolment) run(config *client.Config, args []string) error {
	if e.Parallel < 1 || e.Parallel > maxParallelHosts || e.Timeout <= 0 {
		return cli.Usagef("--parallel must be from 1 to %d, and --timeout greater than 0", maxParallelHosts)
	}
	hosts, err := e.hosts(args)
	if err != nil {
		return err
	}
	if _, err := exec.LookPath("ssh"); err != nil {
		return errors.New("there is no ssh on the PATH: install OpenSSH's client")
	}
	if e.Programs, err = e.readPrograms(); err != nil {
		return err
	}
	if e.Master, err = connect.Dial(e.cmd, config); err != nil {
		return err
	}
	defer e.Master.Close()
	// Only who may make tokens may list them, so no host is visited for a user who could not go on.
	if _, err := e.Master.Tokens(e.cmd.Context()); err != nil {
		return err
	}
	if e.NodeMasters, err = e.nodeMasters(config); err != nil {
		return err
	}
	e.SSH.MayAsk = min(e.Parallel, len(hosts)) == 1 && console.IsTerminal(e.cmd.InOrStdin())
	e.showProgress(len(hosts))
	return e.print(e.Run(e.cmd.Context(), hosts))
}

func (e *enrolment) hosts(args []string) (hosts []enrol.Host, err error) {
	switch {
	case len(args) == 0 && e.file == "":
		return nil, cli.Usagef("give hosts, or a --file of them")
	case e.defaults.ID != "" && (len(args) != 1 || e.file != ""):
		return nil, cli.Usagef("--id is for one host; give several IDs in the column id of a --file")
	case e.file == "-":
		hosts, err = enrol.ReadCSV("standard input", e.cmd.InOrStdin())
	case e.file != "":
		hosts, err = readHostsFile(e.file)
	}
	if err != nil {
		return nil, err
	}
	for _, arg := range args {
		if strings.HasSuffix(strings.ToLower(arg), ".csv") {
			return nil, cli.Usagef("%q is taken for a file of hosts: give it with --file", arg)
		}
		host, err := enrol.ParseHost(arg)
		if err != nil {
			return nil, err
		}
		host.ID = strings.TrimSpace(e.defaults.ID)
		hosts = append(hosts, host)
	}
	return hosts, enrol.Complete(hosts, e.defaults)
}

func readHostsFile(path string) ([]enrol.Host, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return enrol.ReadCSV(path, file)
}

func (e *enrolment) readPrograms() (enrol.Programs, error) {
	typedURL := cli.OnCommandLine(e.cmd, "minion-url") || cli.OnCommandLine(e.cmd, "minion-sha256")
	switch {
	case e.url+e.sha256 == "" || cli.OnCommandLine(e.cmd, "minion") && !typedURL:
		return enrol.ReadPrograms(e.programs)
	case len(e.programs) > 0 && typedURL == cli.OnCommandLine(e.cmd, "minion"):
		return enrol.Programs{}, cli.Usagef("give either --minion, or --minion-url and --minion-sha256")
	}
	download, err := userdata.NewDownload(e.url, e.sha256)
	return enrol.DownloadedProgram(download), err
}

func (e *enrolment) nodeMasters(config *client.Config) ([]string, error) {
	if len(e.NodeMasters) > 0 {
		return wire.Addresses(e.NodeMasters)
	}
	all, err := wire.Addresses(config.Master)
	remote := slices.DeleteFunc(slices.Clone(all), wire.IsLoopback)
	if err == nil && len(remote) == 0 {
		err = cli.Usagef("another machine cannot reach a master at %s: give --node-master", all[0])
	}
	return remote, err
}

func (e *enrolment) showProgress(total int) {
	var printing sync.Mutex
	done := 0
	e.Progress = func(host enrol.Host, step string) {
		printing.Lock()
		defer printing.Unlock()
		cli.Note(e.cmd, "%s", console.Line(host.String()+": "+step))
	}
	e.Done = func(result enrol.Result) {
		printing.Lock()
		defer printing.Unlock()
		done++
		cli.Note(e.cmd, "%s: %s (%d of %d)", result.Host, statusWords(result.Status), done, total)
	}
}

func statusWords(status enrol.Status) string { return strings.ReplaceAll(string(status), "_", " ") }

func (e *enrolment) print(results []enrol.Result) error {
	code, counts := cli.OK, map[enrol.Status]int{}
	rows, causes := [][]string{{"HOST", "NODE", "ROLES", "PROVIDER", "STATUS"}}, ""
	var statuses []enrol.Status
	for _, result := range results {
		if counts[result.Status]++; counts[result.Status] == 1 {
			statuses = append(statuses, result.Status)
		}
		rows = append(rows, []string{result.Host, result.ID, strings.Join(result.Roles, ","), result.Provider, statusWords(result.Status)})
		if result.Error != "" {
			causes += console.Line(result.Host+": "+result.Error) + "\n"
		}
		if result.Status == enrol.Unreachable || result.Status == enrol.Interrupted {
			code = cli.Worst(code, cli.Incomplete)
		} else if result.Error != "" {
			code = cli.Worst(code, cli.Failed)
		}
	}
	stdout := e.cmd.OutOrStdout()
	if e.output.IsJSON() {
		return cmp.Or(cli.WriteJSON(stdout, struct {
			DryRun bool                 `json:"dry_run"`
			Hosts  []enrol.Result       `json:"hosts"`
			Counts map[enrol.Status]int `json:"counts"`
		}{e.DryRun, results, counts}), cli.Exit(code))
	}
	if err := printTable(stdout, rows); err != nil {
		return err
	}
	var totals []string
	for _, status := range statuses {
		totals = append(totals, fmt.Sprintf("%d %s", counts[status], statusWords(status)))
	}
	_, err := fmt.Fprintf(stdout, "\n%s%s: %s.\n", causes, console.Count(len(results), "host"), strings.Join(totals, ", "))
	return cmp.Or(err, cli.Exit(code))
}
