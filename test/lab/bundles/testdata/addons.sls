hcloud: {token: !secret first-hcloud-token}
cni: {enabled: false}
containerd: {config: {plugins: {io.containerd.grpc.v1.cri: {cni: {bin_dir: /opt/cni/bin}}}}}
calico: {enabled: true}
cluster_autoscaler:
  enabled: true
  flags: {nodes: ['1:5:a', '0:2:b'], scale-down-enabled: false}
  env: {PASSWORD: not-marked-secret}
l7_gcp: {enabled: true, image: 'localhost/glbc:1', backend_image: 'localhost/404:1', config: {project-id: lab}}
admission_controls: {enabled: true, namespaces: [default, kube-public]}
