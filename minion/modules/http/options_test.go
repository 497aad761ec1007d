package http_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"kmaster/test/must"
	"kmaster/test/statetest"
)

func TestAClientCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, len(r.TLS.PeerCertificates), " shown")
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	defer server.Close()
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must.Get(x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey))}))
	for cert, want := range map[string]string{"[$DIR/crt, $DIR/key]": "ok x", "$DIR/both": "ok x", "null": "failed x", "$DIR/crt": "failed x"} {
		n := statetest.New(t, "x: {http.query: [name: '"+server.URL+"', match: 1 shown, ca_bundle: $DIR/crt, cert: "+cert+"]}")
		n.Seed(map[string]string{"crt": "0644 " + certificate, "key": "0600 " + key, "both": "0600 " + key + certificate})
		n.Apply(want)
		n.Answers(map[string]string{"http.query('" + server.URL + "', ca_bundle='$DIR/crt', cert='$DIR/both').body": "1 shown"})
	}
}

func TestOptsLimitsARequest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	start := "x: {http.query: [name: '" + server.URL + "', status: 200, opts: "
	statetest.New(t, start+"{http_request_timeout: 0.05}]}").Apply("failed x")
	statetest.New(t, start+"{proxy_host: a}]}").Refuses("the setting proxy_host in opts is not supported")
}
