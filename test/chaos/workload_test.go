//go:build chaos

package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/internal/base/wait"
	"kmaster/internal/salt/tree"
	"kmaster/test/treetest"
)

// workload is the users of a cluster.
type workload struct {
	*cluster
	history
	tags     atomic.Int64
	users    sync.WaitGroup
	watchers sync.WaitGroup
	watching atomic.Int32

	books        sync.Mutex
	jobs         []*job
	revisions    []upload                // those that were acknowledged
	submitted    map[string]writeOutcome // workflows, by tag
	workflowTags map[string]string       // by ID, since the masters seal what --set has made

	flowRevision    string
	clockStarted    time.Time
	workflowSummary string
}

type upload struct{ id, tag string }

// start sets the users to work. The function that it returns lets each finish its call.
func (w *workload) start(seed uint64) (stop func()) {
	ctx, cancel := context.WithCancel(w.ctx)
	var streams uint64
	user := func(interval time.Duration, act func(*rand.Rand)) {
		streams++
		random := rand.New(rand.NewPCG(seed, streams))
		w.users.Go(func() {
			for wait.Sleep(ctx, time.Duration(random.Int64N(int64(2*interval)))) == nil {
				act(random)
			}
		})
	}
	for range 3 {
		user(time.Second, w.exec)
		user(500*time.Millisecond, w.setAndShow)
	}
	for range 2 {
		user(2*time.Second, w.apply)
	}
	user(5*time.Second, w.runWorkflow)
	user(time.Second, w.resumeTriggers)
	for _, m := range w.masters {
		user(150*time.Millisecond, func(random *rand.Rand) { w.readAt(m, random) })
		user(500*time.Millisecond, func(random *rand.Rand) { w.setAt(m, random) })
	}
	return func() { cancel(); w.users.Wait() }
}

func (w *workload) newTag() string { return fmt.Sprintf("tag-%06d", w.tags.Add(1)) }

func some(random *rand.Rand, daemons []*daemon) []string {
	all := names(daemons...)
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	if random.IntN(10) > 0 {
		all = all[:1+random.IntN(4)]
	}
	return slices.Sorted(slices.Values(all))
}

// execSpec appends the tag to the node's own file, and takes long enough for faults to land in mid-job.
func execSpec(tag string, tenths int) client.Spec {
	return client.Spec{Kind: client.Exec, Argv: []string{"/bin/sh", "-c", fmt.Sprintf(`echo %s >>"$EFFECTS" && sleep 0.%d && echo %[1]s`, tag, tenths)}}
}

func (w *workload) exec(random *rand.Rand) {
	j := &job{tag: w.newTag(), nodes: some(random, w.live)}
	spec := execSpec(j.tag, random.IntN(10))
	spec.Wait = time.Duration(1+random.IntN(5)) * time.Second
	_ = w.submit(w.connect(), j, spec) // its outcome is on record
}

// probe returns once a job has been accepted.
func (w *workload) probe() {
	w.await("a job is accepted, with a quorum in touch", func(context.Context) error {
		j := &job{tag: w.newTag(), nodes: names(w.live[0])}
		return w.submit(w.connect(), j, execSpec(j.tag, 0))
	})
}

// content is the file that a revision puts on a node. Every fourth is too large to be fetched with the rest.
func content(tag string) string {
	if tag[len(tag)-1]%4 == 0 {
		return strings.Repeat(tag+"\n", 30_000)
	}
	return tag + "\n"
}

func (w *workload) apply(random *rand.Rand) {
	j := &job{tag: w.newTag(), nodes: some(random, w.staged)}
	user := w.connect()
	uploaded, err := user.Upload(w.ctx, &tree.Tree{
		States: treetest.FromMap(map[string]string{
			"top.sls":  "base: {'*': [main]}",
			"main.sls": "/srv/{{ pillar.tag }}: {file.managed: [source: 'salt://content', makedirs: true]}",
			"content":  content(j.tag),
		}),
		Pillar: treetest.FromMap(map[string]string{"top.sls": "base: {'*': [main]}", "main.sls": "tag: " + j.tag}),
	}, client.Git{})
	if err != nil {
		w.expectOutage("an upload", err)
		user.Close()
		return
	}
	w.books.Lock()
	w.revisions = append(w.revisions, upload{uploaded.ID, j.tag})
	w.books.Unlock()
	_ = w.submit(user, j, client.Spec{Kind: client.Apply, Revision: uploaded.ID, Wait: 3 * time.Second}) // its outcome is on record
}

// expectOutage accepts only the errors that a fault can explain.
func (w *workload) expectOutage(what string, err error) {
	if err != nil && w.ctx.Err() == nil && !errors.Is(err, client.ErrNoMaster) && !errors.Is(err, client.ErrNoQuorum) {
		w.t.Errorf("at %s: %s failed: %v", time.Now().Format(clock), what, err)
	}
}

// submit submits a job, follows it in the background, and then closes the client.
func (w *workload) submit(user *client.Client, j *job, spec client.Spec) error {
	spec.Target = "L@" + strings.Join(j.nodes, ",")
	call := w.now()
	head, err := user.Submit(w.ctx, spec)
	w.expectOutage("a submission", err)
	if lost, inDoubt := errors.AsType[*client.LostError](err); inDoubt {
		j.id, j.outcome = lost.Job, unknown
	} else if err != nil {
		j.id, j.outcome = head.ID, refused
	} else {
		j.id, j.outcome = head.ID, acknowledged
	}
	w.add(operation{verb: submitJob, key: j.id, outcome: j.outcome, via: clients, call: call, reply: w.now()})
	w.books.Lock()
	w.jobs = append(w.jobs, j)
	w.books.Unlock()
	w.watchers.Go(func() {
		defer user.Close()
		if err == nil {
			w.follow(user, j, head)
		}
	})
	return err
}

func (w *workload) follow(user *client.Client, j *job, head client.Job) {
	const mostWatchers = 200 // so that a long outage does not use up the user's share of connections
	defer w.watching.Add(-1)
	if w.watching.Add(1) > mostWatchers {
		return
	}
	ctx, cancel := context.WithTimeout(w.ctx, 2*timeLimit)
	defer cancel()
	_, err := user.Follow(ctx, head, client.Observer{Node: func(id string, node report.Node) error {
		j.watched = append(j.watched, statusUpdate{id, node.Status})
		return nil
	}})
	j.followed = err == nil
	w.expectOutage("following job "+j.id, err)
}
