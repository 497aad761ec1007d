# The node profiles that offline commands render.
matrix:
  roles:
    master: {mark: M}
    node: {mark: n}
  providers:
    gce: {title: GCE}
    vagrant: {title: Vagrant}
    aws: {title: AWS}
    azure: {title: Azure}

# The order in which a change reaches the fleet.
rollout:
  - {target: 'role:master', batch: 1}
  - {target: 'role:node', batch: 20%}

# Which nodes get which bundles from states/.
base:
  '*': [base, docker, kubelet]
  'role:master': [etcd]
  'role:node': [kube-proxy]
  'role:node or not provider:vagrant': [logrotate]
