//go:build chaos

package chaos

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"

	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/wait"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/harness"
)

const (
	liveCount   = 14 // minions that run programs
	stagedCount = 6  // minions that apply states in a folder
	timeLimit   = 90 * time.Second
	clients     = "clients" // the test's own process, as a party of the network
)

type cluster struct {
	t       *testing.T
	ctx     context.Context // ends at the first failure that the test cannot go on from
	abort   context.CancelFunc
	size    int // how many masters
	dir     string
	began   time.Time
	network *network
	config  client.Config
	token   string // for minions

	masters      []*master
	live, staged []*daemon
	daemons      []*daemon
}

type master struct {
	*daemon
	listen, advertised string
	// conn bypasses the relay, tries each call once and never moves, so it sees what a master says while cut off.
	conn *grpc.ClientConn
	api  pb.OperatorServiceClient
}

func newCluster(t *testing.T, size int) *cluster {
	harness.Program(t, "kmaster")
	dir, err := os.MkdirTemp("", "kmaster-chaos-")
	if err != nil {
		t.Fatal(err)
	}
	c := &cluster{t: t, size: size, dir: dir, began: time.Now(), network: newNetwork()}
	c.ctx, c.abort = context.WithCancel(t.Context())
	t.Cleanup(c.close)
	return c
}

func (c *cluster) start() {
	for _, name := range []string{"logs", "effects", "data", "roots"} {
		c.must(os.Mkdir(c.path(name), 0o700))
	}
	c.network.admit(clients, os.Getpid())
	c.startMasters()
	for i := range liveCount {
		c.live = append(c.live, c.startMinion(fmt.Sprintf("live%02d", i)))
	}
	for i := range stagedCount {
		c.staged = append(c.staged, c.startStaged(fmt.Sprint("staged", i)))
	}
	c.awaitMinions()
}

func (c *cluster) close() {
	each(c.daemons, (*daemon).kill)
	if c.t.Failed() || os.Getenv("CHAOS_KEEP") != "" {
		c.t.Logf("the logs, the history and all data folders are in %s", c.dir)
	} else if err := os.RemoveAll(c.dir); err != nil {
		c.t.Error(err)
	}
}

func (c *cluster) path(names ...string) string { return filepath.Join(c.dir, filepath.Join(names...)) }

func (c *cluster) now() time.Duration { return time.Since(c.began) }

// fail ends the whole test, from any goroutine. Later failures only follow from it, and are not reported.
func (c *cluster) fail(format string, args ...any) {
	if c.ctx.Err() == nil {
		c.t.Errorf("at %s: %s", time.Now().Format(clock), fmt.Sprintf(format, args...))
	}
	c.abort()
}

// must ends the calling goroutine too, which must not be the test's own.
func (c *cluster) must(err error) {
	if err != nil {
		c.fail("%v", err)
		runtime.Goexit()
	}
}

func (c *cluster) await(what string, attempt func(context.Context) error) {
	ctx, cancel := context.WithTimeout(c.ctx, timeLimit)
	defer cancel()
	for err := attempt(ctx); err != nil; {
		if wait.Sleep(ctx, 100*time.Millisecond) != nil {
			c.must(fmt.Errorf("gave up waiting until %s: %w", what, err))
		}
		if latest := attempt(ctx); latest == nil || ctx.Err() == nil {
			err = latest
		}
	}
}

func (c *cluster) launch(name, program string, args ...string) *daemon {
	d := &daemon{name: name, program: program, cluster: c}
	d.args = slices.Concat(args, []string{"--data-dir", d.path()})
	d.start()
	c.daemons = append(c.daemons, d)
	return d
}

func (c *cluster) startMasters() {
	first := c.startMaster()
	c.await("the first master serves", func(context.Context) error {
		text, err := os.ReadFile(first.path("admin.yaml"))
		if err != nil {
			return err
		}
		var admin struct{ CA, Cert, Key string }
		err = yaml.Unmarshal(text, &admin)
		c.config.CA, c.config.Cert, c.config.Key, c.config.Wait = admin.CA, admin.Cert, admin.Key, 15*time.Second
		return err
	})
	admin := c.connect()
	defer admin.Close()
	token, _, err := admin.CreateToken(c.ctx, client.Grant{Master: true, Uses: c.size - 1}, time.Hour)
	c.must(err)
	c.token, _, err = admin.CreateToken(c.ctx, client.Grant{Uses: liveCount + stagedCount + c.size}, 24*time.Hour)
	c.must(err)
	for range c.size - 1 {
		c.startMaster("--join", first.advertised, "--token", token)
	}
	for _, m := range c.masters {
		c.pin(m)
	}
	c.awaitLeader()
}

func (c *cluster) startMaster(flags ...string) *master {
	relay, err := net.Listen("tcp", "127.0.0.1:0")
	c.must(err)
	c.t.Cleanup(func() { relay.Close() })
	name := fmt.Sprint("master", len(c.masters)+1)
	m := &master{listen: harness.FreeAddress(c.t), advertised: relay.Addr().String()}
	go c.network.relay(relay, name, m.listen)
	m.daemon = c.launch(name, "kmaster", append([]string{"serve", "--listen", m.listen, "--advertise", m.advertised, "--lost-after", "3s"}, flags...)...)
	c.masters, c.config.Master = append(c.masters, m), append(c.config.Master, m.advertised)
	return m
}

func (c *cluster) pin(m *master) {
	ca, err := pki.ParseCertificate(c.config.CA)
	c.must(err)
	cert, err := tls.X509KeyPair([]byte(c.config.Cert), []byte(c.config.Key))
	c.must(err)
	m.conn, err = grpc.NewClient("passthrough:///"+m.listen,
		grpc.WithTransportCredentials(credentials.NewTLS(pki.ClientConfig(pki.PinOf(ca), cert))),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: 100 * time.Millisecond, MaxDelay: 100 * time.Millisecond}, MinConnectTimeout: timeLimit}))
	c.must(err)
	c.t.Cleanup(func() { m.conn.Close() })
	m.api = pb.NewOperatorServiceClient(m.conn)
}

// pinned returns the context for a call on a master's own connection.
func pinned(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(metadata.AppendToOutgoingContext(ctx, wire.ProtocolHeader, strconv.Itoa(wire.Protocol)), limit)
}

// connect returns what a kmaster command uses: a client that picks a master, retries and fails over.
func (c *cluster) connect() *client.Client {
	connected, err := client.New(c.config)
	c.must(err)
	return connected
}

func (c *cluster) startMinion(name string, flags ...string) *daemon {
	args := []string{"run", "--id", name, "--token", c.token}
	for _, address := range c.config.Master {
		args = append(args, "--master", address)
	}
	return c.launch(name, "kminion", append(args, flags...)...)
}

func (c *cluster) startStaged(name string) *daemon {
	c.must(os.Mkdir(c.path("roots", name), 0o755))
	return c.startMinion(name, "--root", c.path("roots", name))
}

func (c *cluster) awaitMinions() {
	admin := c.connect()
	defer admin.Close()
	c.await("every minion is online", func(ctx context.Context) error {
		nodes, err := admin.Nodes(ctx, "")
		for _, d := range c.daemons[c.size:] {
			if err == nil && !slices.ContainsFunc(nodes, func(n client.Node) bool { return n.ID == d.name && n.Online }) {
				err = fmt.Errorf("%s is not", d.name)
			}
		}
		return err
	})
}

// awaitLeader waits until all masters vote and name the same leader.
func (c *cluster) awaitLeader() (leader *master) {
	c.await("the masters agree on a leader", func(ctx context.Context) error {
		ctx, cancel := pinned(ctx, 5*time.Second)
		defer cancel()
		leader = nil
		for _, m := range c.masters {
			response, err := pb.NewMastersServiceClient(m.conn).ListMasters(ctx, &pb.ListMastersRequest{})
			if err != nil {
				return fmt.Errorf("%s: %w", m.name, err)
			}
			voters := slices.DeleteFunc(response.Masters, func(s *pb.MasterStatus) bool { return !s.Voter })
			at := slices.IndexFunc(voters, (*pb.MasterStatus).GetLeader)
			if len(voters) < c.size || at < 0 || leader != nil && leader.advertised != voters[at].Address {
				return fmt.Errorf("%s lists %v", m.name, voters)
			}
			leader = c.masters[slices.Index(c.config.Master, voters[at].Address)]
		}
		return nil
	})
	return leader
}

// mastersBut returns the other masters' daemons.
func (c *cluster) mastersBut(not *master) (others []*daemon) {
	for _, m := range c.masters {
		if m != not {
			others = append(others, m.daemon)
		}
	}
	return others
}
