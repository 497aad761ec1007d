# Starts the restored data as a cluster of one member, which the other nodes then join.

{% from 'etcd/restore/settings.jinja' import node %}
{% from 'etcd/settings.jinja' import data_dir, wal_dir %}

{% if grains.id == node %}
etcd-restored:
  etcd.restored:
    - data_dir: {{ data_dir|json }}
    - wal_dir: {{ wal_dir|json }}

etcd-restored-member:
  service.running:
    - name: etcd
    - watch:
      - etcd: etcd-restored
{% endif %}
