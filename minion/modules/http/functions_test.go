package http_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"kmaster/test/statetest"
)

func TestQueryInATemplate(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch r.URL.Path {
		case "/json":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"a": 1}`)
		case "/echo":
			fmt.Fprintf(w, "%s %s %s %s", r.Method, r.URL.RawQuery, r.Header.Get("Flavor"), body)
		case "/huge":
			fmt.Fprint(w, strings.Repeat("x", 17<<20))
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer server.Close()
	query := "http.query('" + server.URL
	statetest.New(t, "").Answers(map[string]string{
		query + "/json', decode=True, status=True)":                                                     `{'body': '{"a": 1}', 'status': 200, 'dict': {'a': 1}}`,
		query + "/echo?a=1', 'post', params={'b': '2 3'}, data='hi', header_dict={'Flavor': 'x'}).body": "POST a=1&b=2+3 x hi",
		query + "/none')":           "{'status': 404, 'error': 'HTTP 404: Not Found', 'body': ''}",
		query + "/huge')":           "error: past the response limit",
		query + "/json', auth='a')": "error: the argument auth is not supported",
	})
}
