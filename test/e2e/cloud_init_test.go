package e2e

import (
	"strings"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

var download = []string{"cloud-init", "--minion-url", "https://files.invalid/k?a='b'", "--minion-sha256", strings.Repeat("AB", 32)}

func TestUserDataHoldsSettingsThatEnrol(t *testing.T) {
	c := harness.NewCluster(t)
	printed := c.Kmaster(append(download, "--role", "node", "--provider", "aws")...).Expect(0, "cannot reach a master at 127.0.0.1")
	c.Kmaster("token", "list", "-o", "json").Expect(0, `"apply": true`)
	c.States(printed.Stdout)
	c.Run("kminion", "apply", "--root", "root", "--data-dir", "data").Expect(0)
	must.Equal(t, "the download", c.Read("root/etc/kminion/download"), "url='https://files.invalid/k?a=%27b%27'\nsha256="+strings.Repeat("ab", 32)+"\n")

	c.Write("grains", "cloud_hint: {provider: gce, weak: false}")
	c.Start("kminion", "run", "--config", "root/etc/kminion/kminion.yaml", "--id", "w1", "--data-dir", "data", "--grains", "grains")
	c.AwaitOnline("w1", true)
	c.Kmaster("nodes").Expect(0, "aws(detected:gce)", "w1 is enrolled for aws, but its firmware says gce")
	c.Kmaster("nodes", "list", "-o", "json").Expect(0, `"provider": "aws"`, `"detected_provider": "gce"`)
	c.Kmaster("nodes", "set", "w1", "--provider", "gce").Expect(0)
	c.Kmaster("nodes", "approve", "w1").Expect(0)
	must.Equal(t, "the warning", c.Kmaster("nodes").Expect(0).Stderr, "")
}

func TestUserDataNeedsNoMasterWithAToken(t *testing.T) {
	c := harness.NewCluster(t)
	for want, args := range map[string][]string{
		"give --role":      nil,
		"64 hexadecimal":   {"--role", "node", "--minion-sha256", "abc"},
		"percent-encoded":  {"--role", "node", "--minion-url", "https://files.invalid/a\"b"},
		"must start with":  {"--role", "node", "--minion-url", "/bin/kminion"},
		"is not HOST:PORT": {"--role", "node", "--node-master", "master.invalid"},
		"--role cannot go": {"--role", "node", "--token", "km1"},
		"is malformed":     {"--token", "km1"},
	} {
		c.Kmaster(append(download, args...)...).Expect(1, want)
	}
	c.Kmaster("token", "list").Expect(0, "No usable tokens")
	token := c.Token("--role", "node")
	c.Master.Kill()
	c.Write("master.yaml", "token: "+token)
	c.Run("kmaster", append(download, "--config", "master.yaml", "--master", "127.0.0.1:1")...).Expect(1, "give --role")
	c.Kmaster(append(download, "--token", token, "--master", "[fd00::1]:4515")...).Expect(0, "token: "+token, "[fd00::1]:4515")
}
