package kubernetes

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
	pb "kmaster/proto/kmaster/v1"
)

const errNoMaster state.Skip = "Needs a master, and this run has none"

type encryptionConfig struct {
	Name    string `arg:"name" doc:"The absolute path of the file."`
	Shared  string `arg:"key,required" doc:"The name of a symmetric key under shared_keys in top.sls.yaml."`
	DropIn  string `arg:"drop_in" doc:"The absolute path of a systemd drop-in that starts the API server with command. A tree without this state then leaves Secrets readable."`
	Command string `arg:"command" doc:"The drop-in's ExecStart, which passes the file to the API server."`
	etcdAccess
	Wait time.Duration `arg:"wait" doc:"Seconds to wait for etcd, unless the file encrypts already."`
}

// clusterState is what etcd says about the encryption of its Secrets.
type clusterState struct {
	etcd   *etcdClient // nil if it is not known
	record string
	isNew  bool
	unsure string // why a dry run cannot know whether the apply will encrypt
}

func (c *encryptionConfig) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if err := c.check(); err != nil {
		return state.Plan{}, err
	}
	if env.Authority == nil {
		return state.Plan{}, errNoMaster
	}
	old, err := readEncryptionFile(env.Host.View, c.Name)
	if err != nil {
		return state.Plan{}, err
	}
	versions, err := c.versions(ctx, env, old)
	if err != nil {
		return state.Plan{}, err
	}
	// A key that the master has lost stays, since Secrets may be stored with it.
	file := encryptionFile{keys: maps.Clone(old.keys), etcd: c.etcdAccess}
	for _, version := range versions {
		file.keys[c.nameOf(version)] = version.Secret
	}
	if len(old.keys) > 0 && len(file.keys) == len(old.keys)+len(versions) {
		return state.Plan{}, fmt.Errorf("%s has no version of the shared key %s, so the other API servers could not read what this one would write: "+
			"name the key that it was written from, or remove it if its cluster is gone", c.Name, c.Shared)
	}
	cluster, err := c.askEtcd(ctx, env, old)
	if err != nil {
		return state.Plan{}, err
	}
	if old.writer != "" || cluster.record != "" || cluster.isNew {
		file.writer = c.nameOf(versions[0])
	}
	if err := c.checkRecord(env, cluster, file, versions); err != nil {
		return state.Plan{}, err
	}
	if cluster.etcd != nil && cluster.isNew && cluster.record == "" {
		env.Host.Act(host.Action{Harmless: true, Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
			return host.Outcome{}, cluster.etcd.put(ctx, recordKey, file.writer)
		}})
	}
	return c.propose(env, file, cluster.unsure)
}

func (c *encryptionConfig) check() (err error) {
	if c.Name, err = files.Absolute("name", c.Name); err != nil {
		return err
	}
	if (c.DropIn == "") != (c.Command == "") {
		return arguments.Invalid("drop_in", "give both drop_in and command, or neither")
	} else if c.DropIn != "" {
		c.DropIn, err = files.Absolute("drop_in", c.DropIn)
	}
	return cmp.Or(err, edit.OneLine("command", c.Command))
}

// nameOf has a part of the fingerprint, so that no other cluster's key, and no key of a restored master, has the same name.
func (c *encryptionConfig) nameOf(version *pb.SymmetricVersion) string {
	return fmt.Sprintf("%s-%d-%.4x", c.Shared, version.Number, version.Fingerprint)
}

// versions returns the key's versions, first the one to write with. It asks the master only if the file lacks one.
// A dry run then goes without that secret, and without a fingerprint if the key is yet to be made.
func (c *encryptionConfig) versions(ctx context.Context, env *state.Env, old encryptionFile) ([]*pb.SymmetricVersion, error) {
	entitlement, err := env.Authority.Entitlements().SymmetricKey(c.Shared)
	if err != nil {
		return nil, arguments.Invalid("key", "%v", err)
	}
	var versions []*pb.SymmetricVersion
	complete := len(entitlement.Versions) > 0
	for _, known := range entitlement.Versions {
		version := &pb.SymmetricVersion{Number: known.Number, Fingerprint: known.Fingerprint, Secret: old.keys[c.nameOf(known)]}
		if !bytes.Equal(pki.SymmetricFingerprint(version.Secret), known.Fingerprint) {
			version.Secret, complete = nil, false
		}
		versions = append(versions, version)
	}
	switch {
	case !complete && !env.DryRun:
		return env.Authority.FetchSymmetricKey(ctx, c.Shared)
	case len(versions) == 0:
		return []*pb.SymmetricVersion{{Number: 1}}, nil
	}
	return versions, nil
}

// askEtcd insists on an answer only while the file does not encrypt. One that does goes on to, whatever etcd says.
func (c *encryptionConfig) askEtcd(ctx context.Context, env *state.Env, old encryptionFile) (cluster clusterState, err error) {
	if env.Host.Staged() {
		return clusterState{isNew: len(old.keys) == 0}, nil
	}
	wait := waitLimit(env, c.Wait)
	if old.writer != "" {
		wait = 0
	}
	if cluster.etcd, err = c.open(env.Host.View); err == nil {
		err = retry(ctx, wait, isEtcdAway, func() (err error) {
			ctx, cancel := context.WithTimeout(ctx, probeTime)
			defer cancel()
			cluster.record, cluster.isNew, err = cluster.etcd.readRecord(ctx)
			return err
		})
	}
	switch {
	case err == nil:
		return cluster, nil
	case old.writer != "":
		return clusterState{}, nil
	case env.DryRun && (isEtcdAway(err) || env.Host.Pending("/")):
		return clusterState{unsure: "only etcd can tell whether Secrets are to be encrypted yet: " + err.Error()}, nil
	}
	return clusterState{}, fmt.Errorf("cannot tell whether Secrets are to be encrypted yet: %w", err)
}

// checkRecord warns of Secrets that are not as they should be, and refuses to start a server that could not read them.
func (c *encryptionConfig) checkRecord(env *state.Env, cluster clusterState, file encryptionFile, versions []*pb.SymmetricVersion) error {
	_, readable := file.keys[cluster.record]
	switch {
	case cluster.etcd == nil, cluster.isNew:
	case cluster.record == "", cluster.record == pendingRecord:
		env.Warn("Secrets are in the clear in etcd. Once this apply has succeeded, encrypt them with `kmaster run kubernetes.encrypt-secrets`")
	case !readable:
		return fmt.Errorf("the Secrets in etcd are encrypted with %.80q, which is not a version of the shared key %s: "+
			"copy %s here from a node that can read them", cluster.record, c.Shared, c.Name)
	case !slices.ContainsFunc(versions, func(version *pb.SymmetricVersion) bool { return c.nameOf(version) == cluster.record }):
		env.Warn(fmt.Sprintf("Secrets in etcd are encrypted with %s, which the master does not have. "+
			"Once this apply has succeeded, store them anew with `kmaster run kubernetes.rewrite-secrets`", cluster.record))
	}
	return nil
}

// propose reports no text of the file, and no name of a key, which a dry run may not know.
func (c *encryptionConfig) propose(env *state.Env, file encryptionFile, unsure string) (state.Plan, error) {
	plan := state.Plan{Changes: report.Changes{}, Unsure: unsure}
	put := func(what, path, text string) error {
		spec := files.Spec{Path: path, Mode: files.Mode(0o600), MakeDirs: true, DirMode: files.Mode(0o755), HideDiff: true}
		changes, err := files.Put(env, spec, host.Text(text))
		if len(changes) > 0 {
			plan.Changes[what] = path
		}
		return err
	}
	err := put("config", c.Name, file.text())
	if err == nil && c.DropIn != "" {
		err = put("drop_in", c.DropIn, "# Written by kmaster. Without it, the API server cannot read encrypted Secrets.\n[Service]\nExecStart=\nExecStart="+c.Command+"\n")
	}
	does := "encrypt Secrets with the shared key " + c.Shared
	if file.writer == "" && unsure == "" {
		does = "read Secrets with the shared key " + c.Shared + ", but not yet encrypt them"
	}
	plan.Comment = "The API server is set to " + does
	if len(plan.Changes) > 0 {
		plan.Comment = "Have the API server " + does
	}
	return plan, err
}
