package e2e

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"kmaster/internal/api/pki"
	"kmaster/test/harness"
)

func TestAFileThatGetsACredentialBecomesPrivate(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	c.Write("top.sls.yaml", "certificates: {api: {ca: kubernetes, target: '*', common_name: api, usages: server}}\nbase: {'*': [ca]}")
	c.Write("states/ca.sls", c.Path("ca.crt")+": {pki.ca: [ca: kubernetes]}")
	c.Join("m")
	c.Kmaster("apply").Expect(0)
	c.Env = append(c.Env, "KMASTER_PASSPHRASE=p")
	for line, want := range map[string]os.FileMode{
		"kubeconfig --server api":         0o600,
		"kubeconfig --server api -o json": 0o600,
		"token create":                    0o600,
		"token create --for master":       0o600,
		"render ca --show-secrets":        0o600,
		"backup out":                      0o600,
		"nodes":                           0o666,
		"cloud-init --role r --minion-url https://files.example.invalid/k --minion-sha256 " + strings.Repeat("0", 64): 0o600,
	} {
		out, err := os.Create(c.Path("out"))
		if err != nil || out.Chmod(0o666) != nil {
			t.Fatal("cannot make the file", err)
		}
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), harness.Program(t, "kmaster"), strings.Fields(line)...)
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.Dir, c.Env, out, &stderr
		if err := errors.Join(cmd.Run(), out.Close()); err != nil {
			t.Fatalf("%s: %v: %s", line, err, &stderr)
		}
		if info, err := os.Stat(c.Path("out")); err != nil || info.Size() == 0 || info.Mode().Perm() != want {
			t.Errorf("%s left %v (%v), want the mode %04o", line, info, err, want)
		}
	}
}

func TestTokensEndWithTheirMaker(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	create := func(user string, flags ...string) (text, id string) {
		text = as(c, user, append([]string{"token", "create"}, flags...)...).Expect(0).Line()
		token, err := pki.ParseToken(text)
		if err != nil {
			t.Fatal(err)
		}
		return text, token.ID
	}
	for _, name := range []string{"leaver", "demoted"} {
		c.Kmaster("users", "add", name, "--role", "admin").Expect(0)
	}
	forNode, nodeID := create("leaver")
	_, masterID := create("leaver", "--for", "master")
	_, demotedID := create("demoted")
	_, adminID := create("master/admin")

	as(c, "leaver", "users", "remove", "leaver").Expect(0, "Revoked 2 tokens", nodeID, masterID)
	c.Kmaster("users", "add", "leaver", "--role", "admin", "--file", "again.yaml").Expect(0)
	c.StartMinion("late", "--token", forNode).Wait().Expect(1, "the token was revoked")
	c.Kmaster("users", "set", "demoted", "--role", "operator", "-o", "json").Expect(0, `"revoked_tokens"`, demotedID)
	c.Kmaster("token", "list").Expect(0, adminID)
	as(c, "again", "users", "remove", "admin").Expect(0, adminID)
	as(c, "again", "token", "list").Expect(0, "No usable tokens")
	as(c, "again", "audit").Expect(0, "token revoke", "made-by=leaver")
}

func TestOnlyNoTargetLiftsALimit(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	c.Join("db")
	set := func(flags ...string) harness.Result {
		return c.Kmaster(append([]string{"users", "set", "ci"}, flags...)...)
	}
	c.Kmaster("users", "add", "ci", "--role", "operator", "--target", "web").Expect(0)
	set().Expect(1, "pass --role, --target or --no-target")
	set("--target", "").Expect(1, "pass --no-target")
	set("--target", "db", "--no-target").Expect(1, "do not go together")
	set("--role", "operator").Expect(0, "limited to web")
	set("--role", "viewer").Expect(0, "would again be limited to web")
	set("--role", "operator").Expect(0, "limited to web")
	as(c, "ci", "ping", "--target", "db").Expect(1, "is limited to")
	set("--no-target").Expect(0, "(operator), on every node")
	as(c, "ci", "ping", "--target", "db").Expect(0)
}
