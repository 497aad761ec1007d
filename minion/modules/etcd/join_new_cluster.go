package etcd

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"kmaster/minion/host"
	"kmaster/minion/kit/etcdapi"
	"kmaster/minion/state"
)

// A node that is off, or whose etcd is stopped, may hold a cluster. So the first node by ID starts a new one only while
// each of the others says that it has no data and expects that node to. No node says so for two, or after it was a member.

const probeTime = 3 * time.Second

func (j *join) firstMember() string { return j.ids()[0] }

// mayStartCluster says what speaks against a new cluster, when no member has answered.
func (j *join) mayStartCluster(answers map[string]answer) error {
	recorded, err := j.recordedID()
	if err != nil {
		return err
	}
	if recorded != "" {
		return notYet{limit: shortWait / 3, err: fmt.Errorf("this node was in an etcd cluster, but has no data in %s, and no member answers. "+
			"Start one, or run `kmaster run kubernetes.restore`. To start an empty cluster, delete %s on each control-plane node", j.Dir, j.ClusterIDFile)}
	}
	for _, id := range j.ids() {
		if err := answers[j.peers[id]].err; id != j.Name && err != nil && !errors.Is(err, syscall.ECONNREFUSED) {
			return notYet{limit: shortWait / 3, err: fmt.Errorf("%s may hold an etcd cluster, and does not answer (%w). "+
				"Start it and open its peer port, or remove the node", id, err)}
		}
	}
	return nil
}

func (j *join) tryNewCluster(ctx context.Context, live *host.Live, answers map[string]answer) error {
	first := j.firstMember()
	if first != j.Name {
		if j.listener == nil {
			if err := j.clear(ctx, live); err != nil {
				return err
			}
			if err := j.listenAsEmpty(ctx); err != nil {
				return err
			}
		}
		return errNotAllNew([]string{first})
	}
	var unconfirmed []string
	for _, id := range j.ids()[1:] {
		if answers[j.peers[id]].FirstMember != first {
			unconfirmed = append(unconfirmed, id)
		}
	}
	if len(unconfirmed) > 0 {
		return errNotAllNew(unconfirmed)
	}
	if err := j.clear(ctx, live); err != nil {
		return err
	}
	return j.writeInitial(nil)
}

func errNotAllNew(ids []string) error {
	return later(fmt.Errorf("no etcd answers on %s. If a cluster is stopped there, start it. "+
		"For a new cluster, apply to all control-plane nodes at once", listOf(ids)))
}

// listenAsEmpty answers on the peer port, in etcd's place, that this node has no data.
func (j *join) listenAsEmpty(ctx context.Context) error {
	own, err := url.Parse(j.peerURL())
	if err != nil {
		return err
	}
	var config net.ListenConfig
	listener, err := config.Listen(ctx, "tcp", own.Host)
	if errors.Is(err, syscall.EADDRNOTAVAIL) { // behind NAT
		listener, err = config.Listen(ctx, "tcp", ":"+own.Port())
	}
	if err != nil {
		return err
	}
	first := j.firstMember()
	server := &http.Server{
		ReadHeaderTimeout: probeTime, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(etcdapi.FirstMemberHeader, first)
			w.WriteHeader(http.StatusServiceUnavailable)
		}),
	}
	go func() { _ = server.Serve(tls.NewListener(listener, j.client.ServerConfig())) }() // ends with the listener
	j.listener = listener
	return nil
}

func (j *join) stopListening() {
	if j.listener != nil {
		_ = j.listener.Close() // nothing was written that could be lost
		j.listener = nil
	}
}

// planByPorts is the dry run of a node that has no certificate yet. It goes by which ports of the others are open.
func (j *join) planByPorts(ctx context.Context, env *state.Env) (state.Plan, error) {
	own, err := url.Parse(j.Endpoint)
	if err != nil {
		return state.Plan{}, err
	}
	answers := map[string]answer{}
	var onlyLocal []string
	for _, id := range j.ids() {
		peerURL := j.peers[id]
		if id == j.Name {
			continue
		}
		if err := probe(ctx, strings.TrimPrefix(peerURL, "https://")); err != nil {
			answers[peerURL] = answer{err: err}
		} else if probe(ctx, net.JoinHostPort(hostOf(peerURL), own.Port())) == nil {
			return j.propose(env, true, situation{}), nil
		} else {
			onlyLocal = append(onlyLocal, id)
		}
	}
	if len(onlyLocal) > 0 {
		return state.Plan{}, errOnlyLocal(onlyLocal)
	}
	if err := j.mayStartCluster(answers); err != nil {
		return state.Plan{}, err
	}
	return j.propose(env, false, situation{}), nil
}

func probe(ctx context.Context, address string) error {
	conn, err := (&net.Dialer{Timeout: probeTime}).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}
