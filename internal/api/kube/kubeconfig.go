package kube

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
)

// ReadFunc returns the text of a file.
type ReadFunc func(name string) (string, error)

// kubeconfig is the current context of a kubeconfig file.
type kubeconfig struct {
	context, cluster, user *value.Dict
	dir                    string
	read                   ReadFunc
}

// Open returns a client for the current context of a kubeconfig. It sends no request.
func Open(name string, read ReadFunc) (*Client, error) {
	text, err := read(name)
	if err != nil {
		return nil, err
	}
	root, err := codec.ParseYAML(name, []byte(text), codec.ParseOptions{Sensitive: true})
	if err != nil {
		return nil, err
	}
	config := kubeconfig{dir: path.Dir(name), read: read}
	if err := config.choose(root.Value); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	client, err := config.client()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return client, nil
}

func textOf(dict *value.Dict, key string) string {
	if !value.Truth(dict.Get(key)) {
		return ""
	}
	return value.Str(dict.Get(key))
}

func (k *kubeconfig) choose(root value.Value) (err error) {
	file, _ := root.(*value.Dict)
	current := textOf(file, "current-context")
	if current == "" {
		return errors.New("there is no current-context")
	}
	if k.context, err = entry(file, "context", current); err != nil {
		return err
	}
	if k.cluster, err = entry(file, "cluster", textOf(k.context, "cluster")); err != nil {
		return err
	}
	if k.user, err = entry(file, "user", textOf(k.context, "user")); err != nil {
		return err
	}
	// Passing over one of these would mean acting as someone else, or by another route.
	for _, key := range []string{"exec", "auth-provider", "username", "as", "as-groups", "proxy-url", "insecure-skip-tls-verify"} {
		if textOf(k.user, key)+textOf(k.cluster, key) != "" {
			return fmt.Errorf("%s is not supported; use a CA, and a client certificate or a token", key)
		}
	}
	return nil
}

// entry finds a context, cluster or user by its name.
func entry(file *value.Dict, kind, name string) (*value.Dict, error) {
	items, _ := value.AsSequence(file.Get(kind + "s"))
	for _, item := range items {
		if named, ok := item.(*value.Dict); ok && textOf(named, "name") == name {
			settings, _ := named.Get(kind).(*value.Dict)
			return settings, nil
		}
	}
	return nil, fmt.Errorf("there is no %s named %q", kind, name)
}

// pemOrToken returns what KEY-data holds, or else the file that KEY names.
func (k *kubeconfig) pemOrToken(section *value.Dict, key string) ([]byte, error) {
	if encoded := textOf(section, key+"-data"); encoded != "" {
		data, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return nil, fmt.Errorf("%s-data: %w", key, err)
		}
		return data, nil
	}
	name := textOf(section, key)
	if name == "" {
		return nil, nil
	} else if !path.IsAbs(name) {
		name = path.Join(k.dir, name)
	}
	text, err := k.read(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	return []byte(text), nil
}

func (k *kubeconfig) client() (*Client, error) {
	server, err := url.Parse(strings.TrimRight(textOf(k.cluster, "server"), "/"))
	if err != nil || server.Scheme != "https" || server.Host == "" || server.User != nil {
		return nil, errors.New("server must have the form https://HOST:PORT")
	}
	config, err := k.tlsConfig()
	if err != nil {
		return nil, err
	}
	token, err := k.pemOrToken(k.user, "tokenFile")
	if err != nil {
		return nil, err
	}
	client := newClient(config)
	client.Server, client.Namespace = server.String(), cmp.Or(textOf(k.context, "namespace"), "default")
	client.token = strings.TrimSpace(cmp.Or(string(token), textOf(k.user, "token")))
	return client, nil
}

// Anonymous returns a client that trusts the PEM certificates, and has neither credentials nor, until At, a server.
func Anonymous(ca string) *Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(ca))
	return newClient(&tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots})
}

func newClient(config *tls.Config) *Client {
	return &Client{
		http: &http.Client{
			Transport:     &http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: true, TLSHandshakeTimeout: requestLimit},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
			Timeout:       requestLimit,
		},
		served: map[string][]resource{},
	}
}

func (k *kubeconfig) tlsConfig() (*tls.Config, error) {
	ca, caErr := k.pemOrToken(k.cluster, "certificate-authority")
	certificate, certificateErr := k.pemOrToken(k.user, "client-certificate")
	key, keyErr := k.pemOrToken(k.user, "client-key")
	if err := cmp.Or(caErr, certificateErr, keyErr); err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: textOf(k.cluster, "tls-server-name")}
	if ca != nil {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(ca) {
			return nil, errors.New("certificate-authority holds no PEM certificate")
		}
	}
	if certificate != nil || key != nil {
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			return nil, fmt.Errorf("client-certificate and client-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
