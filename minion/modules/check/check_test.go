package check_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"kmaster/internal/api/report"
	"kmaster/test/statetest"
)

const change = "change: {file.managed: [name: $DIR/made]}\n"

// serve answers the nth request, counted from 1, with the status that answer gives.
func serve(t *testing.T, answer func(n int32) int) (string, *atomic.Int32) {
	requests := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		n := requests.Add(1)
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(answer(n))
		fmt.Fprint(w, "answer ", n)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func always(status int) func(int32) int { return func(int32) int { return status } }

func says(t *testing.T, result report.Node, want string) {
	t.Helper()
	if got := statetest.Describe(result); !strings.Contains(got, want) {
		t.Errorf("want %q in\n%s", want, got)
	}
}

func probes(t *testing.T, requests *atomic.Int32, want int32) {
	t.Helper()
	if got := requests.Swap(0); got != want {
		t.Errorf("%d probes, want %d", got, want)
	}
}

func TestOnlyAChangeCostsMoreThanOneProbe(t *testing.T) {
	t.Parallel()
	url, requests := serve(t, always(204))
	n := statetest.New(t, "x: {check.http: [name: '"+url+"', stable_for: 0.2, interval: 0.01]}\n"+change)
	n.DryRun("changed change", "ok x")
	probes(t, requests, 0)
	began := time.Now()
	n.Apply("changed change", "ok x")
	if got, took := requests.Swap(0), time.Since(began); got < 2 || took < 200*time.Millisecond {
		t.Errorf("after a change, %d probes in %s", got, took)
	}
	for _, run := range []func(...string) report.Node{n.DryRun, n.Apply} {
		if result := run("ok change", "ok x"); result.Status != report.NodeOK {
			t.Errorf("the node is %s", result.Status)
		}
		probes(t, requests, 1)
	}
}

func TestItWaitsButADryRunDoesNot(t *testing.T) {
	t.Parallel()
	url, requests := serve(t, func(n int32) int {
		if n < 4 {
			return 503
		}
		return 200
	})
	n := statetest.New(t, "x: {check.http: [name: '"+url+"', interval: 0.01]}")
	says(t, n.DryRun("failed x"), "the status is 503: answer 1")
	probes(t, requests, 1)
	n.Apply("ok x")
	probes(t, requests, 4)
}

func TestAServiceThatKeepsFallingOverFails(t *testing.T) {
	t.Parallel()
	url, _ := serve(t, func(n int32) int { return []int{200, 500}[n%2] })
	says(t, statetest.New(t, "x: {check.http: [name: '"+url+"', stable_for: 0.1, timeout: 1, interval: 0.01]}").Apply("failed x"), "the status is 500")
}

func TestFailuresNameTheirCause(t *testing.T) {
	t.Parallel()
	fine, _ := serve(t, always(200))
	moved, _ := serve(t, always(302))
	endless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 1<<20))
		}
	}))
	t.Cleanup(endless.Close)
	gone := httptest.NewServer(nil)
	gone.Close()
	for check, want := range map[string]string{
		"http: [name: '" + fine + "', match: other]":           "does not hold the match",
		"http: [name: '" + fine + "', status: 204]":            "the status is 200",
		"http: [name: '" + moved + "']":                        "the status is 302",
		"http: [name: '" + endless.URL + "']":                  "past the limit",
		"http: [name: '" + fine + "', cert: $DIR/none]":        "none",
		"tcp: [name: '" + gone.Listener.Addr().String() + "']": "connection refused",
		"command: [name: 'echo $A >&2; exit 3', env: {A: b}]":  "exited with code 3: b",
		"command: [name: sleep 60, probe_timeout: 0.05]":       "did not end within 50ms",
	} {
		says(t, statetest.New(t, "x: {check."+check+"}").DryRun("failed x"), want)
	}
}

func TestTheDeadlineKeepsTheLastRealCause(t *testing.T) {
	t.Parallel()
	n := statetest.New(t, "x: {check.command: [name: 'test -e seen && sleep 60; touch seen; echo why; false', cwd: $DIR, timeout: 2, interval: 0.01]}")
	says(t, n.Apply("failed x"), "gave up after 2s: the command exited with code 1: why")
}

func TestAnInterruptEndsTheWait(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	url, _ := serve(t, func(int32) int { cancel(); return 503 })
	n := statetest.New(t, "x: {check.http: [name: '"+url+"', timeout: 3000, interval: 1000]}")
	if result := n.Run(ctx, false); result.Status != report.NodeInterrupted {
		t.Errorf("the node is %s", result.Status)
	}
}

func TestCertificates(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	for arguments, want := range map[string]string{
		"ca_bundle: $DIR/crt, cert: $DIR/crt, key: $DIR/key": "ok x",
		"ca_bundle: $DIR/crt":                                "failed x",
		"ca_bundle: $DIR/crt, cert: $DIR/crt":                "cert: tls:",
		"cert: $DIR/crt, key: $DIR/key":                      "unknown authority",
	} {
		n := statetest.New(t, "x: {check.http: [name: '"+server.URL+"', "+arguments+"]}")
		n.Seed(map[string]string{
			"crt": "0644 " + string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
			"key": "0600 " + string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
		})
		says(t, n.DryRun(), want)
	}
}

func TestAStagedNodeSkipsChecksButFindsTheirFaults(t *testing.T) {
	url, requests := serve(t, always(200))
	n := statetest.Staged(t, fmt.Sprintf("a: {check.http: [name: '%s']}\nb: {check.tcp: [name: '%s']}\nc: {check.command: [name: touch $DIR/ran]}",
		url, strings.TrimPrefix(url, "http://")))
	n.Apply("skipped a", "skipped b", "skipped c")
	n.ExpectFiles(nil)
	probes(t, requests, 0)
	for check, want := range map[string]string{
		"http: [name: localhost]":                            "want an http://",
		"http: [name: '" + url + "', verify_ssl: false]":     "does not support it",
		"http: [name: '" + url + "', key: /k]":               "give cert too",
		"http: [name: '" + url + "', cert: relative]":        "absolute",
		"tcp: [name: localhost]":                             "want HOST:PORT",
		"tcp: [name: 'localhost:70000']":                     "want HOST:PORT",
		"command: [name: ' ']":                               "always pass",
		"command: [name: 'true', timeout: 0]":                "needs a deadline",
		"command: [name: 'true', timeout: 5, stable_for: 5]": "shorter than timeout",
	} {
		statetest.Staged(t, "x: {check."+check+"}").Refuses(want)
	}
}

func TestChecksFollowWhatTheyJudge(t *testing.T) {
	t.Parallel()
	const (
		service = "service: {cmd.wait: [name: touch $DIR/restarted, listen: [change]]}\n"
		check   = "x: {check.command: [name: test -e $DIR/restarted, timeout: 1%s]}\n"
		after   = "after: {test.nop: [require: [x]]}\n"
		other   = "other: test.nop\n"
	)
	for name, c := range map[string]struct{ sls, arguments, want string }{
		"written first":    {check + service + change + other, "", "ok service, changed change, ok other, changed listener_service, ok x"},
		"as a gate":        {service + change + check + after + other, "", "ok service, changed change, changed listener_service, ok x, ok after, ok other"},
		"before its cause": {service + check + after + change, "", "ok service, failed x, blocked after, changed change, changed listener_service"},
		"with failhard":    {check + other, ", failhard: true", "failed x"},
		"ordered first":    {other + check, ", order: first", "failed x, ok other"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			statetest.New(t, fmt.Sprintf(c.sls, c.arguments)).Apply(strings.Split(c.want, ", ")...)
		})
	}
}

func TestOnfailOfAnUntriedCheckIsUnknown(t *testing.T) {
	n := statetest.New(t, change+"x: {check.command: [name: 'true']}\nmend: {cmd.run: [name: 'true', onfail: [x]]}")
	n.DryRun("changed change", "ok x", "unknown mend")
	n.Apply("changed change", "ok x", "ok mend")
	n.DryRun("ok change", "ok x", "ok mend")
}

func TestACheckDoesNotWaitBehindAFailure(t *testing.T) {
	t.Parallel()
	const broken = "broken: test.fail_without_changes\n"
	t.Run("it gives up early", func(t *testing.T) {
		t.Parallel()
		n := statetest.New(t, broken+"x: {check.command: [name: 'false', timeout: 3000]}\ny: {check.command: [name: 'true']}")
		says(t, n.Apply("failed broken", "failed x", "ok y"), "it waited no longer, since broken has failed")
	})
	t.Run("unless a remedy depends on it", func(t *testing.T) {
		t.Parallel()
		n := statetest.New(t, broken+"x: {check.command: [name: sleep 6]}\nmend: {cmd.run: [name: 'true', onfail: [x]]}")
		n.Apply("failed broken", "ok x", "ok mend")
	})
}
