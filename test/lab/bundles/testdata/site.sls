# What lab nodes need and real ones must not have; docs/lab.md gives the reasons.
provider:
  time_sources: [local stratum 10]
base:
  kernel_modules: []
containerd:
  config:
    plugins:
      io.containerd.grpc.v1.cri:
        sandbox_image: localhost/pause:1
        restrict_oom_score_adj: true
        disable_cgroup: true
kubelet:
  config:
    cgroupsPerQOS: false
    enforceNodeAllocatable: []
    evictionHard: {nodefs.available: 0%}
    imageGCHighThresholdPercent: 100
kube_proxy:
  config:
    conntrack: {maxPerCore: 0}

# A log that a running daemon holds open, for logrotate.
etcd:
  config:
    log-outputs: stderr,/var/lib/etcd/etcd.log
logrotate:
  rules:
    kubernetes:
      paths: [/var/lib/etcd/*.log]

# So that a test need not wait for minutes.
supervisord:
  watchdogs:
    docker: {interval: 2}
