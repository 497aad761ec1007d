# kubectl, and settings with which it and etcdctl work in root's login shell.

{% from 'macros.jinja' import binary %}

include:
  - base

{{ binary('kubectl') }}

client-settings:
  file.managed:
    - name: /etc/profile.d/kubernetes.sh
    - mode: '0644'
    - contents: |
        if [ -r /etc/kubernetes/admin.kubeconfig ]; then
          export KUBECONFIG="${KUBECONFIG:-/etc/kubernetes/admin.kubeconfig}"
          export ETCDCTL_ENDPOINTS=https://127.0.0.1:2379 ETCDCTL_CACERT=/etc/kubernetes/pki/etcd-ca.crt
          export ETCDCTL_CERT=/etc/kubernetes/pki/etcd-client.crt ETCDCTL_KEY=/etc/kubernetes/pki/etcd-client.key
        fi
