package kube_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"kmaster/internal/api/kube"
	"kmaster/internal/api/pki"
	"kmaster/test/must"
)

// kubeconfig returns a file whose current context is its second.
func kubeconfig(cluster, user string) string {
	return fmt.Sprintf(`
current-context: ours
contexts:
  - {name: other, context: {cluster: other, user: other}}
  - {name: ours, context: {cluster: c, user: u}}
clusters: [{name: c, cluster: {%s}}]
users: [{name: u, user: {%s}}]`, cluster, user)
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func (s *apiServer) cluster() string {
	return fmt.Sprintf("server: '%s/', certificate-authority-data: %s", s.URL, encoded(pki.EncodeCertificate(s.Certificate().Raw)))
}

// open reads the file "config", of the given files in /etc/kube.
func open(files map[string]string) (*kube.Client, error) {
	return kube.Open("/etc/kube/config", func(name string) (string, error) {
		if base, inside := strings.CutPrefix(name, "/etc/kube/"); inside && files[base] != "" {
			return files[base], nil
		}
		return "", fs.ErrNotExist
	})
}

func TestCredentialsComeFromDataOrFromFilesBesideTheKubeconfig(t *testing.T) {
	ca := must.Get(pki.NewAuthority())
	cert, key, err := ca.IssueWithKey(pki.Identity{Role: pki.User, Name: "admin"})
	must.Succeed(t, err)
	s := newServer(t)
	s.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	s.TLS.ClientCAs.AddCert(ca.Certificate)
	s.StartTLS()
	s.answer("/readyz", http.StatusOK, "ok")
	user := "token: old, tokenFile: token, client-certificate: admin.crt, client-key-data: " + encoded(must.Get(pki.EncodeKey(key)))
	client := must.Get(open(map[string]string{"config": kubeconfig(s.cluster(), user), "token": "new\n", "admin.crt": pki.EncodeCertificate(cert.Raw)}))
	defer client.Close()
	must.Succeed(t, client.Ready(t.Context()))
	must.EqualItems(t, "the requests", s.takeRequests(), []string{"GET /readyz Bearer new"})
}

func TestAServerOfAnotherCAGetsNoRequestAndIsNotWaitedFor(t *testing.T) {
	s := newServer(t)
	s.StartTLS()
	otherCA := pki.EncodeCertificate(must.Get(pki.NewAuthority()).Certificate.Raw)
	client := must.Get(open(map[string]string{"config": kubeconfig("certificate-authority: ca, server: '"+s.URL+"'", "token: t"), "ca": otherCA}))
	err := client.Ready(t.Context())
	must.FailWith(t, err, "unknown authority")
	must.Equal(t, "it is unavailable", errors.Is(err, kube.ErrUnavailable), false)
	must.EqualItems(t, "the requests", s.takeRequests(), nil)
}

func TestAKubeconfigThatCannotBeHeededIsRefused(t *testing.T) {
	const server = "server: 'https://api.invalid'"
	for config, want := range map[string]string{
		"clusters: []":          "there is no current-context",
		"current-context: gone": `there is no context named "gone"`,
		kubeconfig("server: 'http://api.invalid'", ""):              "server must have the form",
		kubeconfig("server: 'https://a:b@api.invalid'", ""):         "server must have the form",
		kubeconfig(server+", insecure-skip-tls-verify: true", ""):   "insecure-skip-tls-verify is not supported",
		kubeconfig(server+", certificate-authority: gone", ""):      "certificate-authority: file does not exist",
		kubeconfig(server+", certificate-authority-data: eA==", ""): "holds no PEM certificate",
		kubeconfig(server, "exec: {command: login}"):                "exec is not supported",
		kubeconfig(server, "as: root"):                              "as is not supported",
		kubeconfig(server, "client-key-data: eA=="):                 "client-certificate and client-key",
	} {
		_, err := open(map[string]string{"config": config})
		must.FailWith(t, err, "/etc/kube/config: ")
		must.FailWith(t, err, want)
	}
}
