package fleet

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	"kmaster/internal/base/hostname"
	"kmaster/internal/ui/cli"
)

const apiServerPort = "6443"

func kubeconfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kubeconfig",
		Short: "Print a kubeconfig for a user of the Kubernetes cluster",
		Long: `Make a key here, have the master certify it for a user and their groups, and print a kubeconfig that holds both.
The shipped tree binds the default group to cluster-admin, and refuses the users under kubernetes:revoked_users in the pillar.
A file that the output goes to gets the mode 0600.`,
		Example: `  kmaster kubeconfig > admin.kubeconfig
  kmaster kubeconfig --user alice --group developers --ttl 720h > alice.kubeconfig
  kmaster kubeconfig --ttl 1h --server https://api.example.com:6443`,
		Args: cobra.NoArgs,
	}
	output, flags := cli.AddOutput(cmd), cmd.Flags()
	ca := flags.String("ca", "kubernetes", "`name` of the CA that the API server trusts")
	server := flags.String("server", "", "`URL` of the API server (default: the pillar's kubernetes:api_server, or a control-plane node)")
	ttl := flags.Duration("ttl", 24*time.Hour, "how long the certificate is good for")
	user := flags.String("user", "", "the user's `name` in Kubernetes (default: your own in kmaster)")
	groups := flags.StringArray("group", []string{pki.AdminsGroup}, "`group` of the user (repeatable)")
	cli.NeverEmpty(cmd, "user", "leave it out for your own name")
	cli.CommandLineOnly(cmd, "ca", "ttl", "user", "group")
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) error {
		if err := cli.PrivateOutput(cmd); err != nil {
			return err
		}
		access, err := master.CertifyKubernetesUser(cmd.Context(), client.KubernetesUser{
			CA: strings.TrimSpace(*ca), Name: *user, Groups: *groups, TTL: *ttl, FindServer: *server == "",
		})
		if err != nil {
			return err
		}
		for _, warning := range access.Warnings {
			cli.Warn(cmd, warning)
		}
		if access.Server, err = serverURL(cmp.Or(*server, access.Server)); err != nil {
			return err
		}
		config := kubeconfig(access)
		text, err := yaml.Marshal(config)
		if err != nil {
			return err
		}
		if output.IsJSON() {
			return cli.WriteJSON(cmd.OutOrStdout(), config)
		}
		_, err = cmd.OutOrStdout().Write(text)
		return err
	})
	return cmd
}

// serverURL leaves a URL as it is, and gives a bare host the usual port.
func serverURL(server string) (string, error) {
	full := strings.TrimSpace(server)
	if host, err := hostname.Clean(strings.Trim(full, "[]")); err == nil {
		full = net.JoinHostPort(host, apiServerPort)
	}
	if !strings.Contains(full, "://") {
		full = "https://" + full
	}
	parsed, err := url.Parse(full)
	if err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" {
		return "", fmt.Errorf("the API server %.200q is not a host, HOST:PORT or an https URL", server)
	}
	return parsed.String(), nil
}

func kubeconfig(access client.KubernetesAccess) map[string]any {
	const name = "kmaster"
	entry := func(kind string, fields map[string]string) []any {
		return []any{map[string]any{"name": name, kind: fields}}
	}
	data := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	return map[string]any{
		"apiVersion": "v1", "kind": "Config", "current-context": name,
		"clusters": entry("cluster", map[string]string{"server": access.Server, "certificate-authority-data": data(access.CAs)}),
		"users":    entry("user", map[string]string{"client-certificate-data": data(access.Cert), "client-key-data": data(access.Key)}),
		"contexts": entry("context", map[string]string{"cluster": name, "user": name}),
	}
}
