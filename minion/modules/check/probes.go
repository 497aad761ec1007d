package check

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/shell"
	web "kmaster/minion/modules/http"
	"kmaster/minion/state"
)

// maxQuoted is the longest answer that a failure repeats. None is cut, since half a secret would not be masked.
const maxQuoted = 4 << 10

type httpCheck struct {
	web.Request
	Cert string `arg:"cert" doc:"A PEM file on the node, of the client certificate."`
	Key  string `arg:"key" doc:"The PEM file of that certificate's key; by default the same file."`
	web.Expectation
	polling
}

func (c *httpCheck) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	send, requestErr := c.Prepare()
	judge, err := c.Judge("^2")
	if err := cmp.Or(requestErr, err, c.validateFiles()); err != nil {
		return state.Plan{}, err
	}
	return c.plan(ctx, env, func(ctx context.Context) error {
		client, err := c.client(env.Host.View)
		if err != nil {
			return err
		}
		got, err := send(ctx, client)
		if err != nil {
			return err
		}
		err = judge(got)
		if said := strings.TrimSpace(got.Body); err != nil && got.Status >= 400 && said != "" && len(said) <= maxQuoted {
			return fmt.Errorf("%w: %s", err, said)
		}
		return err
	})
}

func (c *httpCheck) validateFiles() error {
	if c.Key != "" && c.Cert == "" {
		return arguments.Invalid("key", "give cert too")
	}
	for _, file := range [][2]string{{"ca_bundle", c.CABundle}, {"cert", c.Cert}, {"key", c.Key}} {
		if _, err := files.Absolute(file[0], file[1]); err != nil && file[1] != "" {
			return err
		}
	}
	return nil
}

// client reads the files anew for each probe, since a service may make them as it starts.
func (c *httpCheck) client(view host.View) (*http.Client, error) {
	settings, err := c.Trust(view)
	if err != nil {
		return nil, err
	}
	if c.Cert != "" {
		certificate, certErr := view.ReadFile(c.Cert)
		key, err := view.ReadFile(cmp.Or(c.Key, c.Cert))
		if err := cmp.Or(certErr, err); err != nil {
			return nil, err
		}
		pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
		if err != nil {
			return nil, &arguments.Error{Name: "cert", Err: err}
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	// Through a proxy or a redirect, another server could answer for this one.
	return &http.Client{
		Transport:     &http.Transport{TLSClientConfig: settings, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}

type tcpCheck struct {
	Name string `arg:"name" doc:"HOST:PORT."`
	polling
}

func (c *tcpCheck) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	address := strings.TrimSpace(c.Name)
	server, port, _ := net.SplitHostPort(address) // both are empty on an error
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || server == "" {
		return state.Plan{}, arguments.Invalid("name", "want HOST:PORT, such as 127.0.0.1:2379")
	}
	return c.plan(ctx, env, func(ctx context.Context) error {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

type commandCheck struct {
	Name string `arg:"name" doc:"The command line."`
	shell.Options
	polling
}

func (c *commandCheck) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if strings.TrimSpace(c.Name) == "" {
		return state.Plan{}, arguments.Invalid("name", "an empty command would always pass")
	}
	return c.plan(ctx, env, func(ctx context.Context) error {
		ended, err := env.Host.Query(ctx, c.Command(c.Name))
		return cmp.Or(err, ended.Err("the command"))
	})
}
