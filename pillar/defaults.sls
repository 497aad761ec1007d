# Every `config` and `flags` is handed to its program as it stands, so it takes any setting that the program knows.
# In `flags`, a list repeats its flag, a mapping becomes KEY=VALUE,KEY=VALUE, and null drops a default.
# In a `packages` list, `- name: version` pins a version.

kubernetes:
  version: 1.34.10  # needs its entry in checksums.sls
  source: https://dl.k8s.io/release
  load_balanced: false  # true if api_server is a load balancer, which workers then use too
  node_cidr: 0.0.0.0/0  # picks the address of a node that has several
  pod_cidr: 10.244.0.0/16
  service_cidr: 10.96.0.0/16
  dns_ip: null  # within service_cidr; its tenth address unless set
  dns_domain: cluster.local
  revoked_users: []  # names that the API server refuses, whatever certificate or token they have
  cgroup_driver: systemd  # for kubelet and containerd, which must agree
  check_version: true  # false allows a downgrade and any skew, as after restoring an older snapshot
  drain:  # before kubelet's program or the runtime's storage changes, and before a reboot
    enabled: true
    timeout: 300  # seconds
    delete_unmanaged: false  # true evicts pods that no controller replaces
    delete_emptydir_data: false  # true evicts pods whose emptyDir data is then lost

systems: [Debian 13, Ubuntu 24.04]  # any other is refused

provider: {}  # overrides states/providers.yaml

checks:  # in seconds
  enabled: true
  stable_for: 5  # that a daemon must have been running
  timeout: 90
  api_timeout: 300  # for a worker's API server, which in a first apply is still being installed

base:
  packages: [ca-certificates, curl, dbus, iproute2, iptables, kmod, nftables]
  kernel_modules: [overlay, br_netfilter]
  sysctl:
    net.ipv4.ip_forward: 1
    net.bridge.bridge-nf-call-iptables: 1  # or pods cannot reach a Service on their own node

cni:
  enabled: true
  node_prefix: 24  # the size of each node's part of pod_cidr
  mtu: 1400  # at most the network's, less 50 for VXLAN

docker:
  packages:
    - docker.io
    {%- if grains.os == 'Debian' and grains.oscodename != 'bookworm' %}
    - docker-cli
    {%- endif %}
  config:
    live-restore: true
    log-driver: local

containerd:
  packages: [containerd, containernetworking-plugins]
  minimum_version: '1.7'
  config:
    plugins:
      io.containerd.grpc.v1.cri:
        sandbox_image: registry.k8s.io/pause:3.10.1
        cni:
          bin_dir: /usr/lib/cni

etcd:
  packages: [etcd-server, etcd-client]
  minimum_version: 3.5.13  # or the API server's streaming lists fail
  config: {}
  snapshots:  # on each control-plane node
    enabled: true
    folder: /var/backups/etcd
    every_hours: 6  # 1 to 24
    keep: 12

kube_apiserver:
  authorization_webhooks: {}  # asked after Node and RBAC: a name, and its `webhook` of an AuthorizationConfiguration
  names: []  # further names and addresses for its certificate
  audit_rules: []  # of the audit policy, ahead of the shipped ones
  flags: {}

kube_controller_manager:
  flags: {}

kube_scheduler:
  flags: {}

kubelet:
  flags: {}
  config:
    maxPods: 110

kube_proxy:
  enabled: true
  mode: systemd  # or static-pod
  image: registry.k8s.io/kube-proxy  # for the static pod; its tag is the Kubernetes version
  flags: {}
  config:
    mode: iptables  # or nftables

kube_api_proxy:
  packages: [haproxy]

supervisord:
  packages: [supervisor]
  watchdogs:  # each restarts the unit of its name once `check` has failed six times in a row, `interval` seconds apart
    containerd: {interval: 10, check: ctr version}
    docker: {interval: 10, check: 'curl -fsS --unix-socket /run/docker.sock http://localhost/_ping'}
    kubelet: {interval: 10}  # with no check, it asks kubelet's healthz port

auto_upgrades:
  packages: [unattended-upgrades]
  days: 1  # between upgrades; 0 is never
  exclude: [containerd, docker, etcd]  # name prefixes; an upgrade would restart these, on every node in one morning

ntp:
  enabled: true
  packages: [chrony]

logrotate:
  packages: [logrotate]
  rules:
    # Leave out /var/log/pods and /var/lib/docker: kubelet and Docker rotate those themselves.
    kubernetes:
      paths: [/var/log/kubernetes/*.log]
      directives: [daily, maxsize 100M, rotate 5, compress, copytruncate, missingok, notifempty]
