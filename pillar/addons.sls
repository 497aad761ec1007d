# What runs inside the cluster, and the bundles that are off until you set `enabled`. Override these in site.sls.

coredns:
  image: registry.k8s.io/coredns/coredns:v1.12.1
  upstreams: [/etc/resolv.conf]  # or addresses

dns_autoscaler:
  enabled: true  # if false, CoreDNS has `min` replicas
  image: registry.k8s.io/cpa/cluster-proportional-autoscaler:v1.10.3
  nodes_per_replica: 16
  min: 2

metrics_server:
  enabled: false
  image: registry.k8s.io/metrics-server/metrics-server:v0.8.0
  replicas: 2
  flags: {}

hcloud:  # on Hetzner
  image: docker.io/hetznercloud/hcloud-cloud-controller-manager:v1.35.0
  token: null  # from `kmaster secret encrypt`, for masters only; or make the Secret kube-system/hcloud yourself
  network: null  # the name or ID of the nodes' private network
  flags: {}

calico:
  enabled: false
  manifest: null  # the URL of a release's manifests/calico.yaml
  sha256: null
  pool: {ipipMode: Always, natOutgoing: true}  # the spec of the IPPool for kubernetes:pod_cidr

cluster_autoscaler:
  enabled: false
  image: registry.k8s.io/autoscaling/cluster-autoscaler:v1.34.3  # of the cluster's minor version
  flags: {}  # needs `nodes` or `node-group-auto-discovery`
  env: {}  # the cloud's credentials, which go into a Secret

l7_gcp:  # on GCE
  enabled: false
  image: null  # your build of kubernetes/ingress-gce
  backend_image: null  # and of its 404 server
  config: {}  # the [global] section of gce.conf
  flags: {}

admission_controls:
  enabled: false
  namespaces: [default]
  limits:  # of a LimitRange
    - {type: Container, defaultRequest: {cpu: 100m}}

registry_proxy:
  enabled: false
  mirrors: {}  # docker.io: [https://mirror.example.com]

containerd:  # where it looks for those mirrors
  config: {plugins: {io.containerd.grpc.v1.cri: {registry: {config_path: /etc/containerd/certs.d}}}}

image_archives:  # NAME: {source: URL, sha256: ...}
  master: {}
  node: {}

e2e:
  enabled: false
  packages: [ceph-common, glusterfs-client, nfs-common, open-iscsi]

image_puller:
  enabled: false
  images: []  # full names, such as docker.io/library/nginx:1.29
