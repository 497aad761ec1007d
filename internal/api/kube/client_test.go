package kube_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"kmaster/internal/api/kube"
	"kmaster/test/must"
)

type answer struct {
	status int
	body   string
}

// apiServer gives a fixed answer for each path, and 404 for any other.
type apiServer struct {
	*httptest.Server

	mu       sync.Mutex
	answers  map[string]answer
	requests []string
}

const coreKinds = `{"resources": [
	{"name": "pods/status", "kind": "Pod", "namespaced": true},
	{"name": "pods", "kind": "Pod", "namespaced": true},
	{"name": "nodes", "kind": "Node"}]}`

func newServer(t *testing.T) *apiServer {
	s := &apiServer{answers: map[string]answer{"/api/v1": {http.StatusOK, coreKinds}}}
	s.Server = httptest.NewUnstartedServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	parts := []string{r.Method, r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("Content-Type"), string(must.Get(io.ReadAll(r.Body)))}
	s.requests = append(s.requests, strings.Join(strings.Fields(strings.Join(parts, " ")), " "))
	found, ok := s.answers[r.URL.Path]
	if !ok {
		found.status = http.StatusNotFound
	}
	w.Header().Set("Location", "/elsewhere")
	w.WriteHeader(found.status)
	fmt.Fprint(w, found.body)
}

func (s *apiServer) answer(path string, status int, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers[path] = answer{status, body}
}

// takeRequests returns those since the last call.
func (s *apiServer) takeRequests() (requests []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests, s.requests = s.requests, nil
	return requests
}

func connected(t *testing.T) (*apiServer, *kube.Client) {
	s := newServer(t)
	s.StartTLS()
	client := must.Get(open(map[string]string{"config": kubeconfig(s.cluster(), "")}))
	t.Cleanup(client.Close)
	return s, client
}

const podPath = "/api/v1/namespaces/default/pods/web"

func locatePod(t *testing.T, s *apiServer, client *kube.Client) kube.Location {
	defer s.takeRequests()
	return must.Get(client.Locate(t.Context(), "v1", "Pod", "", "web"))
}

func TestObjectsAreFoundWhereTheirKindIsServed(t *testing.T) {
	s, client := connected(t)
	s.answer("/apis/apps/v1", http.StatusOK, `{"resources": [{"name": "deployments", "kind": "Deployment", "namespaced": true}]}`)
	for _, c := range []struct{ version, kind, namespace, name, wantNamespace string }{
		{"v1", "Pod", "", "web", "default"},
		{"v1", "Node", "ignored", "a/b", ""},
		{"apps/v1", "Deployment", "shop", "web", "shop"},
	} {
		at := must.Get(client.Locate(t.Context(), c.version, c.kind, c.namespace, c.name))
		must.Equal(t, "the namespace", at.Namespace, c.wantNamespace)
		must.Equal(t, "a missing object is nil", must.Get(client.Get(t.Context(), at)) == nil, true)
	}
	must.EqualItems(t, "the requests", s.takeRequests(), []string{
		"GET /api/v1", "GET " + podPath, "GET /api/v1/nodes/a%2Fb", "GET /apis/apps/v1", "GET /apis/apps/v1/namespaces/shop/deployments/web",
	})
}

func TestAKindThatIsAddedLaterIsFound(t *testing.T) {
	s, client := connected(t)
	_, err := client.Locate(t.Context(), "example.com/v1", "Widget", "", "w")
	must.Equal(t, "the kind is missing", errors.Is(err, kube.ErrNoKind), true)
	s.answer("/apis/example.com/v1", http.StatusOK, `{"resources": [{"name": "widgets", "kind": "Widget"}]}`)
	_, err = client.Locate(t.Context(), "example.com/v1", "Widget", "", "w")
	must.Succeed(t, err)
}

func TestADryRunSaysSoInEachWrite(t *testing.T) {
	s, client := connected(t)
	at := locatePod(t, s, client)
	s.answer(podPath, http.StatusOK, `{"big": 9007199254740993}`)
	for dryRun, flag := range map[bool]string{false: "", true: "&dryRun=All"} {
		applied := must.Get(client.Apply(t.Context(), at, []byte("kind: Pod"), dryRun))
		must.Equal[any](t, "a large number", applied["big"], json.Number("9007199254740993"))
		must.Get(client.Patch(t.Context(), at, []kube.Operation{{Op: "add", Path: "/a", Value: 1}}, dryRun))
		must.EqualItems(t, "the requests", s.takeRequests(), []string{
			"PATCH " + podPath + "?fieldManager=kmaster&force=true&fieldValidation=Strict" + flag + " application/apply-patch+yaml kind: Pod",
			"PATCH " + podPath + "?fieldManager=kmaster" + flag + ` application/json-patch+json [{"op":"add","path":"/a","value":1}]`,
		})
	}
}

func TestOnlyPassingFaultsCountAsUnavailable(t *testing.T) {
	s, client := connected(t)
	at := locatePod(t, s, client)
	for status, unavailable := range map[int]bool{302: false, 403: false, 429: true, 500: false, 503: true} {
		s.answer(podPath, status, "<html>")
		_, err := client.Get(t.Context(), at)
		must.FailWith(t, err, http.StatusText(status))
		must.Equal(t, fmt.Sprint(status, " is unavailable"), errors.Is(err, kube.ErrUnavailable), unavailable)
		must.Equal(t, "it has its code", kube.CodeOf(err) == status, !unavailable)
		must.EqualItems(t, "the requests", s.takeRequests(), []string{"GET " + podPath})
	}
	s.answer("/readyz", http.StatusInternalServerError, "")
	must.Equal(t, "a server that is starting is unavailable", errors.Is(client.Ready(t.Context()), kube.ErrUnavailable), true)
	s.answer("/readyz", http.StatusOK, "ok")
	must.Succeed(t, client.Ready(t.Context()))
}

func TestARefusalCanBeToldWithoutTheRequestsValues(t *testing.T) {
	s, client := connected(t)
	at := locatePod(t, s, client)
	for want, given := range map[string]answer{
		"refused with 422 Unprocessable Entity; data.key: FieldValueInvalid": {
			422, `{"message": "bad value hunter2", "details": {"causes": [{"reason": "FieldValueInvalid", "field": "data.key", "message": "hunter2"}]}}`,
		},
		`the namespace "shop" does not exist`: {404, `{"message": "hunter2", "details": {"kind": "namespaces", "name": "shop"}}`},
	} {
		s.answer(podPath, given.status, given.body)
		_, err := client.Apply(t.Context(), at, []byte("{}"), false)
		must.FailWith(t, err, "hunter2")
		refusal, _ := errors.AsType[*kube.Refusal](err)
		must.Equal(t, "the description", refusal.WithoutValues(), want)
	}
}
