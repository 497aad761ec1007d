package etcd_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"math/big"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	cryptorand "crypto/rand"

	"kmaster/internal/api/pki"
	"kmaster/internal/salt/value"
	"kmaster/minion/kit/etcdapi"
	"kmaster/minion/state"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

const (
	added    = "added: {etcd.member_added: [$OWN, data_dir: $DIR/data]}\n"
	promoted = "promoted: {etcd.member_promoted: [$OWN]}\n"
	pruned   = "pruned: {etcd.members_pruned: [name: $ID, $CLUSTER]}\n"

	clientPort, peerPort = ":12379", ":12380"
)

// fleet is machines on loopback addresses of their own, whose etcd is a fake with the real one's rules for members.
type fleet struct {
	t        *testing.T
	network  string
	pki      string
	tls      *tls.Config
	machines map[string]*machine
	enrolled []string
	wait     string

	lock     sync.Mutex
	clusters []*fakeCluster
	lastID   etcdapi.ID
	changes  []string // of members and leaders, in order
}

type fakeCluster struct {
	id, leader etcdapi.ID
	members    []etcdapi.Member
}

type machine struct {
	*statetest.Node
	fleet       *fleet
	id, address string
	onlyLocal   bool // it advertises no client URL for other nodes

	cluster *fakeCluster
	member  etcdapi.ID
	servers []*http.Server
}

// TestMain keeps the states from this machine's systemd.
func TestMain(m *testing.M) {
	bin := must.Get(os.MkdirTemp("", "etcd-test"))
	defer os.RemoveAll(bin)
	if err := errors.Join(os.WriteFile(bin+"/systemctl", []byte("#!/bin/sh\n"), 0o700), os.Setenv("PATH", bin+":"+os.Getenv("PATH"))); err != nil {
		panic(err)
	}
	m.Run()
}

// authority stands for a master, which these states never call.
type authority struct{ state.Authority }

func (authority) Entitlements() pki.Entitlements { return pki.Entitlements{} }

func newFleet(t *testing.T, ids ...string) *fleet {
	f := &fleet{t: t, network: fmt.Sprintf("127.%d.%d.", 1+rand.IntN(250), rand.IntN(250)), pki: t.TempDir(), machines: map[string]*machine{}, wait: "30"}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	for i := range 10 {
		template.IPAddresses = append(template.IPAddresses, net.ParseIP(fmt.Sprint(f.network, i)))
	}
	key := must.Get(pki.NewKey())
	for name, block := range map[string]*pem.Block{
		"crt": {Type: "CERTIFICATE", Bytes: must.Get(x509.CreateCertificate(cryptorand.Reader, template, template, key.Public(), key))},
		"key": {Type: "PRIVATE KEY", Bytes: must.Get(x509.MarshalPKCS8PrivateKey(key))},
	} {
		must.Succeed(t, os.WriteFile(filepath.Join(f.pki, name), pem.EncodeToMemory(block), 0o600))
	}
	f.tls = must.Get(etcdapi.Open(f.pki+"/crt", f.pki+"/crt", f.pki+"/key")).ServerConfig()
	for _, id := range ids {
		f.enrol(id)
	}
	return f
}

// running returns a fleet whose nodes are all members, led by the first.
func running(t *testing.T, ids ...string) *fleet {
	f := newFleet(t, ids...)
	must.Succeed(t, f.applyTogether(ids...))
	f.changes = nil
	return f
}

func (f *fleet) enrol(id string) *machine {
	m := &machine{Node: statetest.New(f.t, ""), fleet: f, id: id, address: fmt.Sprint(f.network, len(f.machines)+1)}
	m.Job.Authority, m.Job.Grains = authority{}, value.NewDict("id", id)
	f.machines[id], f.enrolled = m, append(f.enrolled, id)
	f.t.Cleanup(m.stop)
	return m
}

func (f *fleet) forget(id string) {
	f.enrolled = slices.DeleteFunc(f.enrolled, func(other string) bool { return other == id })
}

func (m *machine) peerURL() string { return "https://" + m.address + peerPort }

// with gives the machine an SLS, with the fleet as it is now.
func (m *machine) with(sls string) *machine {
	members := map[string]string{}
	for _, id := range m.fleet.enrolled {
		members[id] = m.fleet.machines[id].peerURL()
	}
	sls = strings.ReplaceAll(sls, "$OWN", "name: $ID, $CLUSTER, initial_file: $DIR/initial, cluster_id_file: $DIR/id")
	sls = strings.ReplaceAll(sls, "$CLUSTER", fmt.Sprintf("members: %s, wait: %s, $CLIENT", must.Get(json.Marshal(members)), m.fleet.wait))
	client := fmt.Sprintf("endpoint: 'https://%s', ca_bundle: %[2]s/crt, cert: %[2]s/crt, key: %[2]s/key", m.address+clientPort, m.fleet.pki)
	m.Put("main.sls", strings.NewReplacer("$CLIENT", client, "$ID", m.id).Replace(sls))
	return m
}

func (m *machine) run(sls string) error {
	if result := m.with(sls).Run(m.T.Context(), false); slices.ContainsFunc(statetest.Statuses(result), func(s string) bool {
		return strings.HasPrefix(s, "failed")
	}) || len(result.States) == 0 {
		return fmt.Errorf("%s: %s", m.id, statetest.Describe(result))
	}
	return nil
}

// apply does what the shipped tree does, and is killed after so many of its three steps.
func (m *machine) apply(steps int) error {
	for _, step := range []func() error{
		func() error { return m.run(added) }, m.start, func() error { return m.run(promoted + pruned) },
	}[:steps] {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (f *fleet) applyTogether(ids ...string) (failure error) {
	results := make(chan error)
	for _, id := range ids {
		go func() { results <- f.machines[id].apply(3) }()
	}
	for range ids {
		if err := <-results; err != nil {
			failure = err
		}
	}
	return failure
}

func (m *machine) loseData() {
	m.stop()
	must.Succeed(m.T, os.RemoveAll(m.Dir+"/data"))
}

var peerURLs = regexp.MustCompile(`https://[\d.:]+`)

// start is etcd's unit.
func (m *machine) start() error {
	f := m.fleet
	f.lock.Lock()
	defer f.lock.Unlock()
	if m.servers != nil {
		return nil
	}
	if _, err := os.Stat(m.Dir + "/data/member/wal/0.wal"); err != nil {
		if err := m.bootstrap(); err != nil {
			return err
		}
	}
	i := m.cluster.index(m.member)
	if i < 0 {
		return fmt.Errorf("%s has been removed", m.id)
	}
	own := &m.cluster.members[i]
	own.Name, own.ClientURLs = m.id, []string{"https://127.0.0.1:2379"}
	if !m.onlyLocal {
		own.ClientURLs = append(own.ClientURLs, "https://"+m.address+clientPort)
	}
	for _, port := range []string{clientPort, peerPort} {
		listener, err := tls.Listen("tcp", m.address+port, f.tls)
		if err != nil {
			return err
		}
		server := &http.Server{Handler: m, ReadHeaderTimeout: time.Minute, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)}
		m.servers = append(m.servers, server)
		go func() { _ = server.Serve(listener) }()
	}
	return nil
}

func (m *machine) bootstrap() error {
	f := m.fleet
	initial, err := os.ReadFile(m.Dir + "/initial")
	if err != nil {
		return err
	}
	if strings.Contains(string(initial), "STATE=new") {
		f.lastID += 2
		f.clusters = append(f.clusters, &fakeCluster{id: f.lastID - 1, leader: f.lastID, members: []etcdapi.Member{{ID: f.lastID, PeerURLs: []string{m.peerURL()}}}})
	}
	m.cluster = f.clusters[len(f.clusters)-1]
	var urls []string
	for _, member := range m.cluster.members {
		if urls = append(urls, member.PeerURLs[0]); member.PeerURLs[0] == m.peerURL() && member.Name == "" {
			m.member = member.ID
		}
	}
	if given := peerURLs.FindAllString(string(initial), -1); !slices.Equal(slices.Sorted(slices.Values(given)), slices.Sorted(slices.Values(urls))) {
		return fmt.Errorf("%s starts with the members %v, and the cluster has %v", m.id, given, urls)
	}
	m.Seed(map[string]string{"data/member/wal/0.wal": "0600 log"})
	return nil
}

func (m *machine) stop() {
	m.fleet.lock.Lock()
	defer m.fleet.lock.Unlock()
	m.halt()
}

func (m *machine) halt() {
	for _, server := range m.servers {
		_ = server.Close()
	}
	m.servers = nil
}

func (c *fakeCluster) index(id etcdapi.ID) int {
	return slices.IndexFunc(c.members, func(m etcdapi.Member) bool { return m.ID == id })
}

func (f *fleet) machineOf(id etcdapi.ID) *machine {
	for _, m := range f.machines {
		if m.member == id && m.servers != nil {
			return m
		}
	}
	return nil
}

func (m *machine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.fleet.lock.Lock()
	defer m.fleet.lock.Unlock()
	w.Header().Set("X-Etcd-Cluster-ID", m.cluster.id.String())
	var request gatewayRequest
	_ = json.NewDecoder(r.Body).Decode(&request) // a GET has none
	var answer any = map[string]any{"header": etcdapi.Header{Cluster: m.cluster.id, Member: m.member}, "leader": m.cluster.leader, "members": &m.cluster.members}
	if r.URL.Path == "/members" {
		answer = m.cluster.members
	} else if refusal := m.call(filepath.Base(r.URL.Path), request); refusal != "" {
		w.WriteHeader(http.StatusServiceUnavailable)
		answer = map[string]string{"message": "etcdserver: " + refusal}
	}
	_ = json.NewEncoder(w).Encode(answer)
}

type gatewayRequest struct {
	etcdapi.Member
	Target etcdapi.ID `json:"targetID"`
}

func (m *machine) call(method string, request gatewayRequest) (refusal string) {
	f, c := m.fleet, m.cluster
	voters, up, learners := 0, 0, 0
	for _, member := range c.members {
		if member.IsLearner {
			learners++
		} else if voters++; f.machineOf(member.ID) != nil {
			up++
		}
	}
	own, i := c.index(m.member), c.index(request.ID)
	switch {
	case method == "status":
	case own < 0 || c.members[own].IsLearner:
		return "rpc not supported for learner"
	case 2*up <= voters:
		return "no leader"
	case method == "range" || method == "list":
	case method == "add" && (up < voters || learners > 0 || !request.IsLearner):
		return "unhealthy cluster"
	case method == "add":
		f.lastID++
		c.members = append(c.members, etcdapi.Member{ID: f.lastID, PeerURLs: request.PeerURLs, IsLearner: true})
	case method == "transfer-leadership" && c.leader == m.member:
		c.leader, f.changes = request.Target, append(f.changes, "lead "+c.members[c.index(request.Target)].Name)
	case i < 0:
		return "member not found"
	case method == "promote" && (f.machineOf(request.ID) == nil || !c.members[i].IsLearner):
		return "can only promote a learner member which is in sync with leader"
	case method == "promote":
		c.members[i].IsLearner, f.changes = false, append(f.changes, "promote "+c.members[i].Name)
	case method == "update":
		c.members[i].PeerURLs = request.PeerURLs
	case method == "remove":
		f.changes = append(f.changes, "remove "+c.members[i].Name)
		c.members = slices.Delete(c.members, i, i+1)
		if gone := f.machineOf(request.ID); gone != nil {
			gone.halt() // even before it has answered
		}
	}
	return ""
}

// expect checks that there has only ever been one cluster, and that these are its members, who all vote.
func (f *fleet) expect(names ...string) {
	f.t.Helper()
	f.lock.Lock()
	defer f.lock.Unlock()
	if len(f.clusters) != 1 {
		f.t.Fatalf("%d clusters were started", len(f.clusters))
	}
	var got []string
	for _, m := range f.clusters[0].members {
		got = append(got, m.Name+map[bool]string{true: " (learner)"}[m.IsLearner])
	}
	must.EqualItems(f.t, "the members", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(names)))
}

func (f *fleet) expectChanges(changes ...string) {
	f.t.Helper()
	f.lock.Lock()
	defer f.lock.Unlock()
	must.EqualItems(f.t, "the changes", f.changes, changes)
}
