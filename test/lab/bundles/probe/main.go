//go:build lab

// The probe is the lifecycle tests' workload. `probe serve` answers requests. `probe call URL` keeps calling that
// Service, cluster DNS and the API, and posts each outcome to URL.
package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const (
	account = "/var/run/secrets/kubernetes.io/serviceaccount/"
	// patience is less than the 5 s after which a resolver asks again, so that no lost look-up is hidden.
	patience = 4 * time.Second
	// apiPatience allows for an election in etcd.
	apiPatience = 15 * time.Second
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if os.Args[1] == "serve" {
		serve(ctx)
		return
	}
	api, err := newAPIClient()
	if err != nil {
		log.Panic(err)
	}
	var all sync.WaitGroup
	all.Go(func() { repeat(ctx, "request", 100*time.Millisecond, patience, request) })
	all.Go(func() { repeat(ctx, "look-up", 100*time.Millisecond, patience, lookUp) })
	all.Go(func() { repeat(ctx, "API call", 500*time.Millisecond, apiPatience, api.readAndWrite) })
	all.Wait()
}

func serve(ctx context.Context) {
	server := &http.Server{Addr: ":8080", Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})}
	go func() { log.Print(server.ListenAndServe()) }()
	<-ctx.Done()
	log.Print(server.Shutdown(context.Background()))
}

// repeat never tries a call again. A report that cannot be sent ends the pod, which the test sees as a restart.
func repeat(ctx context.Context, kind string, interval, limit time.Duration, call func(context.Context) error) {
	for ; ctx.Err() == nil; time.Sleep(interval) {
		limited, cancel := context.WithTimeout(context.Background(), limit)
		outcome := url.Values{"kind": {kind}}
		if err := call(limited); err != nil {
			outcome.Set("failure", os.Getenv("NODE")+": "+err.Error())
		}
		cancel()
		answer, err := http.PostForm(os.Args[2], outcome)
		if err != nil {
			log.Panic(err)
		}
		answer.Body.Close()
	}
}

const service = "web.shop.svc.cluster.local."

func request(ctx context.Context) error {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+service, nil)
	if err != nil {
		return err
	}
	r.Close = true // each request is balanced anew
	_, err = send(http.DefaultClient, r)
	return err
}

func lookUp(ctx context.Context) error {
	_, err := net.DefaultResolver.LookupIP(ctx, "ip4", service)
	return err
}

// apiClient behaves as client-go does in a pod: it reads the CA once, follows the token's file, keeps one HTTP/2
// connection, and obeys Retry-After.
type apiClient struct{ *http.Client }

func newAPIClient() (apiClient, error) {
	trusted, err := os.ReadFile(account + "ca.crt")
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(trusted)
	return apiClient{&http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: pool}, ForceAttemptHTTP2: true}}}, err
}

// readAndWrite uses a Secret, which each API server must be able to decrypt whichever of them wrote it.
func (c apiClient) readAndWrite(ctx context.Context) error {
	if err := c.call(ctx, http.MethodGet, nil); err != nil {
		return err
	}
	return c.call(ctx, http.MethodPatch, fmt.Appendf(nil, `{"stringData": {"time": %q}}`, time.Now()))
}

func (c apiClient) call(ctx context.Context, method string, body []byte) error {
	token, err := os.ReadFile(account + "token")
	if err != nil {
		return err
	}
	address := net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	for {
		r, err := http.NewRequestWithContext(ctx, method, "https://"+address+"/api/v1/namespaces/shop/secrets/probe", bytes.NewReader(body))
		if err != nil {
			return err
		}
		r.Header.Set("Authorization", "Bearer "+string(token))
		r.Header.Set("Content-Type", "application/merge-patch+json")
		retryAfter, err := send(c.Client, r)
		if retryAfter == 0 {
			return err
		}
		time.Sleep(retryAfter)
	}
}

func send(client *http.Client, r *http.Request) (retryAfter time.Duration, err error) {
	answer, err := client.Do(r)
	if err != nil {
		return 0, err
	}
	defer answer.Body.Close()
	said, err := io.ReadAll(answer.Body)
	if err != nil || answer.StatusCode == http.StatusOK {
		return 0, err
	}
	seconds, _ := strconv.Atoi(answer.Header.Get("Retry-After"))
	return time.Duration(seconds) * time.Second, fmt.Errorf("%s: %s: %.300s", r.Method, answer.Status, said)
}
