package fleet

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/cmd/kmaster/internal/userdata"
	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	"kmaster/internal/ui/cli"
)

// cloudInit is the flags of `kmaster cloud-init`.
type cloudInit struct {
	grant              client.Grant
	ttl                time.Duration
	token, url, sha256 string
	nodeMasters        []string
	output             *cli.Output
}

func cloudInitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cloud-init --role ROLE --provider PROVIDER --minion-url URL --minion-sha256 HEX",
		Short: "Print user data with which a new machine joins",
		Long: `Print cloud-init user data that downloads kminion, checks it, and runs it under systemd with a new join token.
The user data holds that token: whoever can read it can enrol a node until the token is used up or expires.
A file that the output goes to gets the mode 0600.`,
		Example: `  kmaster cloud-init --role node --provider gce --uses 3 \
    --minion-url https://files.example.com/kminion --minion-sha256 "$SUM" > user-data`,
		Args: cobra.NoArgs,
	}
	c, flags := cloudInit{output: cli.AddOutput(cmd)}, cmd.Flags()
	addGrantFlags(cmd, &c.grant, &c.ttl, true)
	flags.StringVar(&c.token, "token", "", "use this `token`, and contact no master")
	flags.StringVar(&c.url, "minion-url", "", "`URL` from which machines download kminion")
	flags.StringVar(&c.sha256, "minion-sha256", "", "SHA-256 of that file, in `hex`")
	flags.StringSliceVar(&c.nodeMasters, "node-master", nil, "the masters as machines reach them, as `HOST:PORT,...` (default: --master)")
	cli.CommandLineOnly(cmd, "token") // a master's settings have one that admits masters
	config := connect.AddFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return c.run(cmd, config) }
	return cmd
}

func (c *cloudInit) run(cmd *cobra.Command, config *client.Config) error {
	if c.url == "" || c.sha256 == "" {
		return cli.Usagef("give --minion-url and --minion-sha256: kminion has no public download, so put your build where machines can fetch it")
	}
	download, err := userdata.NewDownload(c.url, c.sha256)
	if err != nil {
		return err
	}
	if len(c.nodeMasters) == 0 {
		c.nodeMasters = config.Master
	}
	masters, err := wire.Addresses(c.nodeMasters)
	if err != nil {
		return err
	}
	if err := cli.PrivateOutput(cmd); err != nil {
		return err
	}
	token, err := c.obtainToken(cmd, config)
	if err != nil {
		return err
	}
	text, err := userdata.Text(download, masters, token)
	if err != nil {
		return err
	}
	for _, address := range masters {
		if wire.IsLoopback(address) {
			cli.Warn(cmd, "another machine cannot reach a master at "+address+"; give --node-master")
		}
	}
	if c.output.IsJSON() {
		return cli.WriteJSON(cmd.OutOrStdout(), map[string]string{"user_data": text, "token_id": token.ID})
	}
	_, err = cmd.OutOrStdout().Write([]byte(text))
	return err
}

func (c *cloudInit) obtainToken(cmd *cobra.Command, config *client.Config) (pki.Token, error) {
	if c.token != "" {
		for _, name := range []string{"role", "provider", "id", "uses", "ttl", "apply"} {
			if cli.OnCommandLine(cmd, name) {
				return pki.Token{}, cli.Usagef("--%s cannot go with --token, which has fixed that already", name)
			}
		}
		return pki.ParseToken(c.token)
	}
	if strings.TrimSpace(strings.Join(c.grant.Roles, "")) == "" {
		return pki.Token{}, cli.Usagef("give --role, or a --token")
	}
	master, err := connect.Dial(cmd, config)
	if err != nil {
		return pki.Token{}, err
	}
	defer master.Close()
	text, _, err := createToken(cmd, master, c.grant, c.ttl)
	if err != nil {
		return pki.Token{}, err
	}
	return pki.ParseToken(text)
}
