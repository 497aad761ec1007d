package auth

import (
	"context"
	"crypto/x509"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"

	"kmaster/internal/api/pki"
)

const (
	// renewalWindow is how long a connection lasts that was made with an expired certificate.
	renewalWindow = 10 * time.Second
	// closeDelay is the time for an answer to leave before its connection is closed.
	closeDelay = 250 * time.Millisecond
)

// session is a connection that was made with a certificate from the cluster's CA. It ends when the certificate
// does, and its streams with it. A holder that has renewed its certificate then connects with the new one.
type session struct {
	credentials.TLSInfo
	certificate *x509.Certificate
	issuer      *pki.Authority
	keyHash     []byte
	end         *time.Timer
	hangingUp   sync.Once // so that further calls do not put it off
}

// sessionOf returns nil for a caller without a certificate.
func sessionOf(ctx context.Context) (s *session) {
	if p, ok := peer.FromContext(ctx); ok {
		s, _ = p.AuthInfo.(*session)
	}
	return s
}

// Certificate returns the one that a call was made with, or nil.
func Certificate(ctx context.Context) *x509.Certificate {
	if s := sessionOf(ctx); s != nil {
		return s.certificate
	}
	return nil
}

// Issuer returns the CA that has certified a caller with a certificate.
func Issuer(ctx context.Context) *pki.Authority { return sessionOf(ctx).issuer }

// HangUp closes the connection of a caller with a certificate, once the answer has had time to leave.
func HangUp(ctx context.Context) { sessionOf(ctx).end.Reset(closeDelay) }

// Credentials makes sessions of the connections of TLS credentials that have verified each certificate's issuer.
func Credentials(inner credentials.TransportCredentials, cas pki.CASource) credentials.TransportCredentials {
	return sessionCredentials{inner, cas}
}

type sessionCredentials struct {
	credentials.TransportCredentials
	cas pki.CASource
}

func (c sessionCredentials) Clone() credentials.TransportCredentials {
	return sessionCredentials{c.TransportCredentials.Clone(), c.cas}
}

func (c sessionCredentials) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := c.TransportCredentials.ServerHandshake(raw)
	secured, _ := info.(credentials.TLSInfo)
	if err != nil || len(secured.State.PeerCertificates) == 0 {
		return conn, info, err
	}
	cert, issuer := secured.State.PeerCertificates[0], c.cas().IssuerOf(secured.State.PeerCertificates)
	if issuer == nil { // it was dropped just now
		conn.Close()
		return nil, nil, pki.ErrUnknownIssuer
	}
	left := time.Until(cert.NotAfter)
	if left <= 0 {
		left = renewalWindow
	}
	end := time.AfterFunc(left, func() { conn.Close() })
	return sessionConn{conn, end}, &session{
		TLSInfo: secured, certificate: cert, issuer: issuer, keyHash: pki.KeyHash(cert.RawSubjectPublicKeyInfo), end: end,
	}, nil
}

type sessionConn struct {
	net.Conn
	end *time.Timer
}

func (c sessionConn) Close() error {
	c.end.Stop()
	return c.Conn.Close()
}
