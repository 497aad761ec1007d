package kube

import (
	"crypto/tls"
	"net/http"
)

// As returns a client for the same server that presents another certificate, and no token.
func (c *Client) As(certificate tls.Certificate) *Client {
	transport, client := c.http.Transport.(*http.Transport), *c.http
	config := &tls.Config{
		MinVersion: tls.VersionTLS12, ServerName: transport.TLSClientConfig.ServerName, RootCAs: transport.TLSClientConfig.RootCAs,
		Certificates: []tls.Certificate{certificate},
	}
	client.Transport = &http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: true, TLSHandshakeTimeout: requestLimit}
	return &Client{Server: c.Server, Namespace: c.Namespace, http: &client, served: map[string][]resource{}}
}
