# Installs etcd on a new machine, and unpacks the snapshot on the node that has it. Nothing stops.

{% from 'etcd/restore/settings.jinja' import node, path %}
{% from 'etcd/settings.jinja' import data_dir, peer_url, wal_dir %}

include:
  - etcd.install

{% if grains.id == node %}
etcd-restore-prepared:
  etcd.restore_prepared:
    - name: {{ path|json }}
    - member: {{ grains.id|json }}
    - peer_url: {{ peer_url|json }}
    - encryption_config: {{ (pillar.kube_apiserver.flags.get('encryption-provider-config') or '/etc/kubernetes/secrets-encryption.yaml')|json }}
    - data_dir: {{ data_dir|json }}
    - wal_dir: {{ wal_dir|json }}
    - require:
      - file: etcd-data-folder
      - pkg: etcd-packages
{% endif %}
