package http_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"kmaster/test/statetest"
)

func TestWaiting(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) < 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	n := statetest.New(t, "x: {http.wait_for_successful_query: [name: '"+server.URL+"', status: 200, request_interval: 0.01]}")
	n.DryRun("unknown x")
	if requests.Load() != 0 {
		t.Error("the dry run sent a request")
	}
	n.Apply("ok x")
	if requests.Load() != 3 {
		t.Errorf("%d requests, want 3", requests.Load())
	}
}

func TestQuery(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, password, _ := r.BasicAuth()
		fmt.Fprint(w, r.Method, " ", r.URL.RawQuery, " ", r.Header.Get("A"), " ", password, " ", string(body))
	}))
	defer server.Close()
	for arguments, want := range map[string]string{
		"verify_ssl: false, method: post, params: {q: 1}, header_dict: {A: b}, username: u, password: p, data: {k: v}, match: POST q=1 b p k=v": "ok x",
		"verify_ssl: false, match: ^G.T, match_type: pcre, status: [201, 200], status_type: list":                                               "ok x",
		"verify_ssl: false, status: ^3, status_type: pcre":                                                                                      "the status is 200",
		"verify_ssl: false, match: nope, wait_for: 0.05":                                                                                        "gave up after 50ms",
		"status: 200": "certificate",
		"method: GET": "give match or status",
	} {
		n := statetest.New(t, "x: {http.query: [name: '"+server.URL+"', "+arguments+"]}")
		if got := statetest.Describe(n.Apply()); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", arguments, got)
		}
	}
}
