//go:build lab

package lab_test

const (
	// startEtcd runs a member that has its log in a folder of its own.
	startEtcd = `cd /srv/etcd
		systemd-run -q --unit t-etcd --uid etcd -p Type=notify etcd --name a --data-dir /srv/etcd/data --wal-dir /srv/etcd/data/log \
			--listen-client-urls https://127.0.0.1:2379 --advertise-client-urls https://127.0.0.1:2379 \
			--client-cert-auth --trusted-ca-file $PWD/crt --cert-file $PWD/crt --key-file $PWD/key
		`
	etcdctl     = "etcdctl --endpoints https://127.0.0.1:2379 --cacert /srv/etcd/crt --cert /srv/etcd/crt --key /srv/etcd/key "
	etcdFolders = "data_dir: /srv/etcd/data, wal_dir: /srv/etcd/data/log"
)

var etcdRows = []row{{
	name: "a snapshot is taken",
	setup: `systemctl mask -q etcd; install etcd-server etcd-client openssl
		mkdir -p /srv/etcd/data; chown etcd /srv/etcd/data; cd /srv/etcd
		openssl req -x509 -newkey ed25519 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1 -keyout key -out crt; chown etcd key
		` + startEtcd + etcdctl + "put colour teal",
	sls:  "x: {etcd.snapshot: [name: /srv/etcd/backups, max_age: 3600, ca_bundle: /srv/etcd/crt, cert: /srv/etcd/crt, key: /srv/etcd/key]}",
	want: "changed", roughChanges: true, says: "Take a snapshot",
	probe: "cd /srv/etcd/backups; grep -q teal *.db; stat -c '%a %U' . *.db", prints: "700 root 600 root",
}, {
	name:  "it is restored, and a watcher of the old cluster must list again",
	setup: etcdctl + "put colour crimson; systemctl stop t-etcd; cp /srv/etcd/backups/*.db /srv/etcd/teal.db",
	sls: `
prepared: {etcd.restore_prepared: [name: /srv/etcd/teal.db, member: a, peer_url: 'http://localhost:2380', ` + etcdFolders + `, unless: 'ls -d /srv/etcd/data/*.old-*']}
aside: {etcd.data_moved_aside: [` + etcdFolders + `, onchanges: [prepared]]}
restored: {etcd.restored: [` + etcdFolders + `, onchanges: [aside]]}`,
	want: "changed changed changed", roughChanges: true,
	probe: startEtcd + etcdctl + `get --print-value-only colour
		timeout 10 ` + etcdctl + `watch --rev 4 colour 2>&1 | grep -om1 compacted || true
		systemctl stop t-etcd; grep -rq crimson data/log.old-* && echo kept`,
	prints: "teal compacted kept",
}}
