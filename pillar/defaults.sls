# Every `config` is handed to its program as it stands, so it takes any setting that the program knows.
# In a `packages` list, `- name: version` pins a version.

kubernetes:
  version: 1.34.10  # needs its entry in checksums.sls
  source: https://dl.k8s.io/release
  cgroup_driver: systemd  # for kubelet and containerd, which must agree
  ca_file: null  # where a node keeps the certificate of the cluster's CA

base:
  packages: [ca-certificates, iptables, kmod]
  kernel_modules: [overlay, br_netfilter]
  sysctl:
    net.ipv4.ip_forward: 1
    net.bridge.bridge-nf-call-iptables: 1  # or pods cannot reach a Service on their own node

docker:
  packages:
    - containerd
    - docker.io
    {%- if grains.os == 'Debian' and grains.oscodename != 'bookworm' %}
    - docker-cli
    {%- endif %}
  config:
    live-restore: true
    log-driver: local

containerd:
  config:
    plugins:
      io.containerd.grpc.v1.cri:
        sandbox_image: registry.k8s.io/pause:3.10.1
        cni:
          bin_dir: /usr/lib/cni

etcd:
  packages: [etcd-server, etcd-client]
  config:
    # There is no TLS, so whoever reaches these ports owns the data.
    listen-client-urls: http://127.0.0.1:2379
    advertise-client-urls: http://127.0.0.1:2379
    listen-peer-urls: http://127.0.0.1:2380
    initial-advertise-peer-urls: http://127.0.0.1:2380

kubelet:
  credentials: {}  # a kubeconfig's `user`; without one, kubelet runs static pods only
  flags: {}
  config:
    maxPods: 110

kube_proxy:
  credentials: {}
  flags: {}
  config:
    mode: iptables

logrotate:
  packages: [logrotate]
  rules:
    # Leave out /var/log/pods and /var/lib/docker: kubelet and Docker rotate those themselves.
    kubernetes:
      paths: [/var/log/kubernetes/*.log]
      directives: [daily, maxsize 100M, rotate 5, compress, copytruncate, missingok, notifempty]
