# The metrics API, for `kubectl top` and horizontal autoscaling.

{% import 'body.jinja' as body %}

include:
  - base
  - kube-apiserver
  - kube-client-tools

metrics-server-manifest:
  {{ body.manifest('metrics-server', 'metrics-server/metrics-server.yaml.jinja') }}

metrics-server-applied:
  {{ body.applied('metrics-server') }}

# It reads the kubelets' CA only as it starts. So the CA is an annotation of its pods, which a change replaces.
metrics-server-ca:
  cmd.run:
    - name: |
        ca=$(awk '{ printf "%s\\n", $0 }' pki/kubelet-ca.crt) &&
        kubectl --kubeconfig admin.kubeconfig --namespace kube-system patch deployment metrics-server --field-manager kmaster-kubelet-ca \
          --patch '{"spec": {"template": {"metadata": {"annotations": {"kmaster/kubelet-ca": "'"$ca"'"}}}}}'
    - cwd: /etc/kubernetes
    - onchanges:
      - pki: kubelet-ca
      - kubernetes: metrics-server-applied
    - require:
      - file: kubectl-binary
