# For kubernetes.remove-node, on the node that leaves. Its programs, images, and etcd's data and snapshots stay.

{% from 'control-plane.jinja' import is_master %}

{% if is_master %}
stopped-etcd:
  service.dead:
    - enable: false
    - names: [etcd-snapshot.timer, etcd]
{% endif %}

deleted-keys:
  file.absent:
    - names:
      - /etc/kubernetes/pki
      {%- if is_master %}
      - /etc/etcd/etcd.key
      - /etc/kubernetes/secrets-encryption.yaml
      - /etc/systemd/system/kube-apiserver.service.d/encryption.conf
      - /etc/kubernetes/addons  # a manifest may hold a Secret
      {%- endif %}

# Where kubelet has mounted its pods' Secrets and tokens.
deleted-pod-secrets:
  cmd.run:
    - name: findmnt -rn -t tmpfs -o TARGET | grep ^/var/lib/kubelet/pods/ | xargs -r umount
    - onlyif: findmnt -rn -t tmpfs -o TARGET | grep -q ^/var/lib/kubelet/pods/
