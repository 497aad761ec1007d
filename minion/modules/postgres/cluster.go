package postgres

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/database"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

const clusterLister = "pg_lsclusters"

type cluster struct {
	name, status, user, folder, log string // the name is as in 17/main
	port                            int
}

type (
	// clusterKey names the fact that predicts a cluster.
	clusterKey string
	// clustersChange names the fact that the server which a dry run can ask may not be the one of the apply.
	clustersChange struct{}
)

var clusterLine = regexp.MustCompile(`(?m)^(\S+) +(\S+) +(\d+) +(\S+) +(\S+) +(.*\S) +(\S+) *$`)

func clusters(ctx context.Context, view host.View) ([]cluster, error) {
	if err := tool.Require(clusterLister); err != nil {
		return nil, err
	}
	result, err := view.Query(ctx, process.Command{Argv: []string{clusterLister, "--no-header"}, Env: []string{"LC_ALL=C"}})
	if err = cmp.Or(err, result.Err(clusterLister)); err != nil {
		return nil, err
	}
	var all []cluster
	for line := range strings.Lines(result.Stdout) {
		fields := clusterLine.FindStringSubmatch(line)
		if fields == nil {
			return nil, fmt.Errorf("%s printed a line of an unknown form: %s", clusterLister, strings.TrimSpace(line))
		}
		port, _ := strconv.Atoi(fields[3]) // digits
		all = append(all, cluster{fields[1] + "/" + fields[2], fields[4], fields[5], fields[6], fields[7], port})
	}
	return all, nil
}

type clusterAbsent struct {
	Name    string `arg:"name" doc:"The cluster, such as main."`
	Version string `arg:"version,required" doc:"PostgreSQL's major version."`
}

func (a *clusterAbsent) fullName() string { return a.Version + "/" + a.Name }

func (a *clusterAbsent) find(ctx context.Context, view host.View) (*cluster, error) {
	if err := cmp.Or(edit.Word("name", a.Name), edit.Word("version", a.Version)); err != nil {
		return nil, err
	}
	return database.Known(view, clusterKey(a.fullName()), func() (*cluster, error) {
		all, err := clusters(ctx, view)
		for _, c := range all {
			if c.name == a.fullName() {
				return &c, nil
			}
		}
		return nil, err
	})
}

func (a *clusterAbsent) act(env *state.Env, after *cluster, argv ...string) {
	action := tool.Action(process.Command{Argv: argv, Dir: "/"})
	action.UnknownEffects = host.CommandEffects
	action.Predict = func(facts host.Facts) {
		facts.Assume(clusterKey(a.fullName()), after)
		facts.Assume(clustersChange{}, true)
	}
	env.Host.Act(action)
}

func (a *clusterAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	found, err := a.find(ctx, env.Host.View)
	if err != nil {
		return state.Plan{}, err
	} else if found == nil {
		return state.Plan{Comment: "There is no cluster " + a.fullName(), Unsure: env.MayCreate("it")}, nil
	}
	a.act(env, nil, "pg_dropcluster", "--stop", a.Version, a.Name)
	return state.Plan{Comment: "Delete the cluster " + a.fullName() + " with its data", Changes: report.Changes{a.Name: "Absent"}}, nil
}

type clusterPresent struct {
	clusterAbsent
	Port        int    `arg:"port" doc:"Its port. By default the first free one from 5432."`
	Folder      string `arg:"datadir" doc:"Its data folder."`
	Encoding    string `arg:"encoding" doc:"The encoding of a new cluster."`
	Locale      string `arg:"locale" doc:"The locale of a new cluster."`
	GroupAccess bool   `arg:"allow_group_access" doc:"Let the owner's group read a new cluster's files."`
	Checksums   bool   `arg:"data_checksums" doc:"Give a new cluster's pages checksums."`
	SegmentSize string `arg:"wal_segsize" doc:"The size of a new cluster's WAL segments, in MiB."`
}

func (p *clusterPresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	found, err := p.find(ctx, env.Host.View)
	switch {
	case err != nil:
		return state.Plan{}, err
	case found == nil:
		return p.create(env)
	case p.Port != 0 && found.port != 0 && p.Port != found.port:
		return state.Plan{}, arguments.Invalid("port", "the cluster %s has the port %d; change it in postgresql.conf", found.name, found.port)
	case p.Folder != "" && path.Clean(p.Folder) != path.Clean(found.folder):
		return state.Plan{}, arguments.Invalid("datadir", "the cluster %s is at %s, and cannot be moved", found.name, found.folder)
	}
	return alters("cluster", found.name, nil)
}

func (p *clusterPresent) create(env *state.Env) (state.Plan, error) {
	if _, err := env.Host.Stat(path.Join("/usr/lib/postgresql", p.Version, "bin/initdb")); host.IsMissing(err) {
		return state.Plan{}, state.Missing("the server of PostgreSQL %s is not installed", p.Version)
	}
	port := ""
	if p.Port != 0 {
		port = strconv.Itoa(p.Port)
	}
	argv := withOptions([]string{"pg_createcluster"}, "port", port, "locale", p.Locale, "encoding", p.Encoding, "datadir", p.Folder)
	argv = withOptions(append(argv, p.Version, p.Name, "--"), "wal-segsize", p.SegmentSize)
	if p.GroupAccess {
		argv = append(argv, "--allow-group-access")
	}
	if p.Checksums {
		argv = append(argv, "--data-checksums")
	}
	p.act(env, &cluster{name: p.fullName(), port: p.Port, folder: cmp.Or(p.Folder, "/var/lib/postgresql/"+p.fullName())}, argv...)
	return creates(env, "cluster", p.fullName())
}

// withOptions appends long options, given as names and values in turn. It leaves out those with an empty value.
func withOptions(argv []string, pairs ...string) []string {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			argv = append(argv, "--"+pair[0]+"="+pair[1])
		}
	}
	return argv
}
