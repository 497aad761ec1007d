# Stops the control plane. Without its data a member cannot start again, even if its node reboots.

{% from 'etcd/settings.jinja' import data_dir, wal_dir %}

control-plane-stopped:
  service.dead:
    - names: [kube-controller-manager, kube-scheduler, kube-apiserver, etcd]

etcd-data-moved-aside:
  etcd.data_moved_aside:
    - data_dir: {{ data_dir|json }}
    - wal_dir: {{ wal_dir|json }}
    - require:
      - service: control-plane-stopped
