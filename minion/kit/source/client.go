package source

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
)

const maxRedirects = 10

// Client returns an HTTP client that trusts the system's present CAs, and gives nothing away in a redirect.
func Client() *http.Client { return trust{}.client() }

// trust is how a request checks a server's certificate.
type trust struct {
	insecure bool
	extraCAs string // in PEM
}

func (t trust) client() *http.Client { return &http.Client{Transport: t, CheckRedirect: redirect} }

// shared keeps connections open for as long as the system's CAs stay the same.
var shared struct {
	sync.Mutex
	pool      *x509.CertPool
	transport *http.Transport
}

func (t trust) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" {
		return http.DefaultTransport.RoundTrip(request)
	}
	return t.transport().RoundTrip(request)
}

func (t trust) transport() *http.Transport {
	pool := SystemRoots()
	if t != (trust{}) {
		pool = pool.Clone()
		pool.AppendCertsFromPEM([]byte(t.extraCAs))
		transport := newTransport(&tls.Config{RootCAs: pool, InsecureSkipVerify: t.insecure})
		transport.DisableKeepAlives = true
		return transport
	}
	shared.Lock()
	defer shared.Unlock()
	if shared.pool != pool {
		if shared.transport != nil {
			shared.transport.CloseIdleConnections()
		}
		shared.pool, shared.transport = pool, newTransport(&tls.Config{RootCAs: pool})
	}
	return shared.transport
}

func newTransport(security *tls.Config) *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = security
	return transport
}

// redirect drops Referer, which would carry a token in the URL, and keeps credentials for their own server alone.
func redirect(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return errors.New("too many redirects")
	}
	next.Header.Del("Referer")
	first := via[0].URL
	switch {
	case !sameServer(first, next.URL):
		next.Header.Del("Authorization") // Go would keep it for a subdomain or another port
	case next.URL.User == nil:
		next.URL.User = first.User
	}
	return nil
}

// sameServer also holds for a move from a host's HTTP port to its HTTPS port.
func sameServer(from, to *url.URL) bool {
	address := func(u *url.URL) string {
		port := u.Port()
		if port == "" {
			port = map[string]string{"http": "80", "https": "443"}[u.Scheme]
		}
		return u.Scheme + ":" + port
	}
	return strings.EqualFold(from.Hostname(), to.Hostname()) &&
		(address(from) == address(to) || address(from) == "http:80" && address(to) == "https:443")
}
