package kubernetes

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
)

const (
	// etcdPage keeps an answer small although each Secret may have 1 MiB.
	etcdPage      = 32
	maxEtcdAnswer = 128 << 20
)

var errNoEtcd = errors.New("etcd does not answer")

// etcdAccess is the arguments that say where an API server keeps its objects.
type etcdAccess struct {
	Servers string `arg:"etcd_servers" doc:"As the API server's flag etcd-servers. The first is asked."`
	CA      string `arg:"etcd_cafile" doc:"As its flag etcd-cafile."`
	Cert    string `arg:"etcd_certfile" doc:"As its flag etcd-certfile."`
	Key     string `arg:"etcd_keyfile" doc:"As its flag etcd-keyfile."`
	Prefix  string `arg:"etcd_prefix" doc:"As its flag etcd-prefix."`
}

var localEtcd = etcdAccess{
	Servers: "https://127.0.0.1:2379", Prefix: "/registry",
	CA: "/etc/kubernetes/pki/etcd-ca.crt", Cert: "/etc/kubernetes/pki/etcd-client.crt", Key: "/etc/kubernetes/pki/etcd-client.key",
}

// etcdClient uses the JSON form of etcd's API. It keeps no connection open.
type etcdClient struct {
	server, prefix string
	http           *http.Client
}

func (a etcdAccess) open(view host.View) (*etcdClient, error) {
	server, _, _ := strings.Cut(a.Servers, ",")
	transport := &http.Transport{DisableKeepAlives: true}
	client := &etcdClient{server: strings.TrimSuffix(server, "/"), prefix: path.Join("/", a.Prefix), http: &http.Client{Transport: transport}}
	if strings.HasPrefix(server, "http://") {
		return client, nil
	}
	ca, caErr := view.ReadFile(a.CA)
	cert, certErr := view.ReadFile(a.Cert)
	key, keyErr := view.ReadFile(a.Key)
	if err := errors.Join(caErr, certErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
	if err != nil {
		return nil, &arguments.Error{Name: "etcd_certfile", Err: err}
	}
	transport.TLSClientConfig = &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(ca)) {
		return nil, arguments.Invalid("etcd_cafile", "%s holds no certificate", a.CA)
	}
	return client, nil
}

// etcdRefusal is an answer of etcd that is not worth another try.
type etcdRefusal struct {
	Code    int // of gRPC
	Message string
}

func (r *etcdRefusal) Error() string { return "etcd: " + r.Message }

func (e *etcdClient) call(ctx context.Context, method string, request, into any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, e.server+"/v3/"+method, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := e.http.Do(post)
	if err != nil {
		return fmt.Errorf("%w at %s: %w", errNoEtcd, e.server, errors.Unwrap(err))
	}
	defer response.Body.Close()
	answer := json.NewDecoder(io.LimitReader(response.Body, maxEtcdAnswer))
	if response.StatusCode == http.StatusOK {
		return answer.Decode(into)
	}
	refusal := &etcdRefusal{Message: response.Status}
	_ = answer.Decode(refusal) // the status must do otherwise
	if response.StatusCode >= http.StatusInternalServerError {
		return fmt.Errorf("%w at %s: %s", errNoEtcd, e.server, refusal.Message)
	}
	return refusal
}

func isEtcdAway(err error) bool { return errors.Is(err, errNoEtcd) }

type etcdRange struct {
	Key      []byte `json:"key"`
	End      []byte `json:"range_end,omitempty"`
	Limit    int    `json:"limit,omitempty"`
	KeysOnly bool   `json:"keys_only,omitempty"`
}

// below selects the keys in a folder. '0' follows '/'.
func below(folder string) etcdRange {
	folder = strings.TrimSuffix(folder, "/")
	return etcdRange{Key: []byte(folder + "/"), End: []byte(folder + "0")}
}

type etcdEntry struct {
	Key      []byte `json:"key"`
	Value    []byte `json:"value"`
	Revision int64  `json:"mod_revision,string,omitempty"`
}

func (e *etcdClient) read(ctx context.Context, keys etcdRange) ([]etcdEntry, error) {
	var answer struct{ Kvs []etcdEntry }
	err := e.call(ctx, "kv/range", keys, &answer)
	return answer.Kvs, err
}

// get returns an empty entry for a key that is absent.
func (e *etcdClient) get(ctx context.Context, key string) (etcdEntry, error) {
	found, err := e.read(ctx, etcdRange{Key: []byte(key)})
	if len(found) == 0 {
		return etcdEntry{}, err
	}
	return found[0], err
}

func (e *etcdClient) put(ctx context.Context, key, text string) error {
	return retry(ctx, settleTime, isEtcdAway, func() error {
		return e.call(ctx, "kv/put", etcdEntry{Key: []byte(key), Value: []byte(text)}, &struct{}{})
	})
}

// isEmpty reports whether there is no Kubernetes object.
func (e *etcdClient) isEmpty(ctx context.Context) (bool, error) {
	keys := below(e.prefix)
	keys.Limit, keys.KeysOnly = 1, true
	found, err := e.read(ctx, keys)
	return len(found) == 0, err
}

// each visits the objects of a resource by NAMESPACE/NAME, a page at a time. Each page is of its own moment, so no
// compaction can end the walk.
func (e *etcdClient) each(ctx context.Context, resource string, visit func(name string, stored []byte)) error {
	keys := below(path.Join(e.prefix, resource))
	folder := len(keys.Key)
	for keys.Limit = etcdPage; ; {
		var page []etcdEntry
		err := retry(ctx, settleTime, isEtcdAway, func() (err error) {
			page, err = e.read(ctx, keys)
			return err
		})
		if err != nil || len(page) == 0 {
			return err
		}
		for _, entry := range page {
			visit(string(entry.Key[folder:]), entry.Value)
		}
		keys.Key = []byte(string(page[len(page)-1].Key) + "\x00")
	}
}
