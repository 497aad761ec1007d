# Which nodes get which bundles from states/. They run in this order: the cluster first, then the housekeeping.
base:
  'role:master': [generate-cert, etcd, kube-apiserver, kube-controller-manager, kube-scheduler, kube-addons, kube-client-tools,
                  kube-node-labels]
  'role:node': [kube-api-proxy]
  'role:master or role:node': [kube-proxy]
  '*': [base, cni, kubelet, docker, supervisord, debian-auto-upgrades]
  'role:node or not provider:vagrant': [logrotate]
  'I@ntp:enabled:true': [ntp]
  # These are off until the pillar turns them on; see pillar/addons.sls.
  # kmaster-lint: ignore-file unchecked because no profile has them on
  'role:master and I@metrics_server:enabled:true': [metrics-server]
  'role:master and I@calico:enabled:true': [calico]
  'role:master and I@cluster_autoscaler:enabled:true': [cluster-autoscaler]
  'role:master and provider:gce and I@l7_gcp:enabled:true': [l7-gcp]
  'role:master and I@admission_controls:enabled:true': [kube-admission-controls]
  'role:master and I@image_archives:master:*': [kube-master-addons]
  'role:node and I@image_archives:node:*': [kube-node-unpacker]
  'I@registry_proxy:enabled:true': [kube-registry-proxy]
  'role:node and I@e2e:enabled:true': [e2e]
  'role:node and I@image_puller:enabled:true': [e2e-image-puller]

# What the other nodes apply again when one joins, leaves or is changed.
on_fleet_change: [cni, kube-node-labels, kube-apiserver.authorization, kube-apiserver.removed-nodes]

# What `kmaster nodes remove` runs before the masters forget a node.
on_node_remove: kubernetes.remove-node

# The order in which a change reaches the fleet, and how many nodes at a time.
# New nodes start together, since a new etcd cluster needs a majority of its members.
rollout:
  - {target: 'role:master', batch: 1, new_nodes: together}
  - {target: 'role:node', batch: 20%, new_nodes: together}

# Which node can have which certificate. The master fills one in from its policy alone.
# The API server refuses the group kmaster:enrolment:... of a node that was removed; see states/kube-apiserver/revoked.jinja.
certificates:
  kubelet:
    ca: kubernetes
    target: '*'
    common_name: 'system:node:{id}'
    organizations: ['system:nodes', 'kmaster:enrolment:{enrolment}']
    usages: [client]
  # Under a CA of its own, since a node chooses its ID and addresses.
  kubelet-server: {ca: kubelet, target: '*', common_name: '{id}', usages: [server], names: ['{id}', '{addresses}']}
  kube-proxy:
    ca: kubernetes
    target: 'role:master or role:node'
    common_name: 'system:kube-proxy'
    organizations: ['kmaster:enrolment:{enrolment}']
    usages: [client]
  kube-apiserver:
    ca: kubernetes
    target: 'role:master'
    common_name: kube-apiserver
    usages: [server]
    names: ['{id}', '{addresses}', localhost, 127.0.0.1, kubernetes, kubernetes.default, kubernetes.default.svc]
    extra_names: true  # those that follow from the pillar; see states/generate-cert
  kube-controller-manager:
    ca: kubernetes
    target: 'role:master'
    common_name: 'system:kube-controller-manager'
    organizations: ['kmaster:enrolment:{enrolment}']
    usages: [client]
  kube-scheduler:
    ca: kubernetes
    target: 'role:master'
    common_name: 'system:kube-scheduler'
    organizations: ['kmaster:enrolment:{enrolment}']
    usages: [client]
  admin:
    ca: kubernetes
    target: 'role:master'
    common_name: 'admin:{id}'
    organizations: ['kmaster:enrolment:{enrolment}']
    usages: [client]
  # Only in memory, and only while admin lacks its binding.
  bootstrap: {ca: kubernetes, target: 'role:master', common_name: 'bootstrap:{id}', organizations: ['system:masters'], usages: [client], minutes: 2}
  kubelet-client:
    ca: kubernetes
    target: 'role:master'
    common_name: kube-apiserver
    organizations: ['kmaster:enrolment:{enrolment}']
    usages: [client]
  front-proxy-client: {ca: front-proxy, target: 'role:master', common_name: front-proxy-client, usages: [client]}
  etcd-client: {ca: etcd, target: 'role:master', common_name: kube-apiserver, usages: [client]}
  etcd:
    ca: etcd
    target: 'role:master'
    common_name: '{id}'
    usages: [client, server]
    names: ['{id}', '{addresses}', localhost, 127.0.0.1]

shared_keys:
  service-account: {target: 'role:master'}
  etcd-secrets: {target: 'role:master', type: symmetric}

# What `kmaster keys rotate` runs after a phase, and what its preview warns of.
key_rotation:
  kubernetes:
    after_trust: kubernetes.restart-pods
    after_drop: kubernetes.forget-old-cas
    breaks: kubeconfigs from before the phase reissue (most of them already in that phase), and copies of the old CA, as in a webhook's caBundle
  front-proxy:
    after_trust: kubernetes.restart-pods
    after_drop: kubernetes.forget-old-cas
    breaks: extension servers that have their own copy of the CA
  kubelet:
    breaks: clients of kubelets that have their own copy of the CA
  etcd:
    breaks: clients of etcd that have their own copies of its CA and a certificate
  etcd-secrets:
    after_reissue: kubernetes.rewrite-secrets
  service-account:
    after_reissue: kubernetes.restart-pods
    breaks: tokens from `kubectl create token`, and those in Secrets of the type kubernetes.io/service-account-token, until they are made anew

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
    openstack: {title: OpenStack}
    hetzner: {title: Hetzner}
