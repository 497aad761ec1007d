# kubectl, and settings with which it and etcdctl work in root's login shell.

{% import 'body.jinja' as body %}
{% from 'etcd/settings.jinja' import client_url as etcd_url %}

include:
  - base

kubectl-binary:
  {{ body.binary('kubectl') }}

client-settings:
  file.managed:
    - name: /etc/profile.d/kubernetes.sh
    - mode: '0644'
    - contents: |
        if [ -r /etc/kubernetes/admin.kubeconfig ]; then
          export KUBECONFIG="${KUBECONFIG:-/etc/kubernetes/admin.kubeconfig}"
          export ETCDCTL_ENDPOINTS={{ etcd_url|quote }} ETCDCTL_CACERT=/etc/kubernetes/pki/etcd-ca.crt
          export ETCDCTL_CERT=/etc/kubernetes/pki/etcd-client.crt ETCDCTL_KEY=/etc/kubernetes/pki/etcd-client.key
        fi
