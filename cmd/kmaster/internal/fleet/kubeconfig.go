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
	"kmaster/internal/base/hostname"
	"kmaster/internal/ui/cli"
)

const apiServerPort = "6443"

func kubeconfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kubeconfig",
		Short: "Print a kubeconfig for an administrator of the Kubernetes cluster",
		Long: `Make a key here, have the master certify it for the group system:masters, and print a kubeconfig that holds both.
Kubernetes cannot revoke it before --ttl has passed. A file that the output goes to gets the mode 0600.`,
		Example: `  kmaster kubeconfig > admin.kubeconfig
  kmaster kubeconfig --ttl 1h --server https://api.example.com:6443`,
		Args: cobra.NoArgs,
	}
	output, flags := cli.AddOutput(cmd), cmd.Flags()
	ca := flags.String("ca", "kubernetes", "`name` of the CA that the API server trusts")
	server := flags.String("server", "", "`URL` of the API server (default: the pillar's kubernetes:api_server, or a control-plane node)")
	ttl := flags.Duration("ttl", 24*time.Hour, "how long the certificate is good for")
	cli.CommandLineOnly(cmd, "ca", "ttl")
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) error {
		if err := cli.PrivateOutput(cmd); err != nil {
			return err
		}
		admin, err := master.CertifyAdmin(cmd.Context(), strings.TrimSpace(*ca), *ttl, *server == "")
		if err != nil {
			return err
		}
		if admin.Server, err = serverURL(cmp.Or(*server, admin.Server)); err != nil {
			return err
		}
		config := kubeconfig(admin)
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

func kubeconfig(admin client.KubernetesAdmin) map[string]any {
	const name = "kmaster"
	entry := func(kind string, fields map[string]string) []any {
		return []any{map[string]any{"name": name, kind: fields}}
	}
	data := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	return map[string]any{
		"apiVersion": "v1", "kind": "Config", "current-context": name,
		"clusters": entry("cluster", map[string]string{"server": admin.Server, "certificate-authority-data": data(admin.CA)}),
		"users":    entry("user", map[string]string{"client-certificate-data": data(admin.Cert), "client-key-data": data(admin.Key)}),
		"contexts": entry("context", map[string]string{"cluster": name, "user": name}),
	}
}
