# etcd, with a member on each control-plane node. The members follow the inventory.

{% import 'body.jinja' as body %}
{% from 'etcd/settings.jinja' import client_url, data_dir, members, wal_dir %}

include:
  - etcd.install
  - etcd.snapshots

etcd-member-added:
  etcd.member_added:
    - name: {{ grains.id|json }}
    - members: {{ members|json }}
    - endpoint: {{ client_url|json }}
    - cert: /etc/etcd/etcd.crt
    - key: /etc/etcd/etcd.key
    - data_dir: {{ data_dir|json }}
    - wal_dir: {{ wal_dir|json }}
    - failhard: true  # or later states would wait for an API server that cannot come
    - require:
      - pki: etcd-ca
      - pki: etcd-certificate
      - file: etcd-data-folder
      - pkg: etcd-packages

etcd:
  service.running:
    - enable: true
    - require:
      - etcd: etcd-member-added
    - watch:
      - pkg: etcd-packages
      - pki: etcd-ca
      - file: etcd-config
      - file: etcd-unit

# A learner serves no clients, so they require this.
etcd-member:
  etcd.member_promoted:
    - name: {{ grains.id|json }}
    - members: {{ members|json }}
    - endpoint: {{ client_url|json }}
    - require:
      - service: etcd
      - pki: etcd-client-certificate

etcd-old-members:
  etcd.members_pruned:
    - name: {{ grains.id|json }}
    - members: {{ members|json }}
    - endpoint: {{ client_url|json }}
    - require:
      - etcd: etcd-member

{% if pillar.checks.enabled %}
etcd-stays-up:
  {{ body.stays_up('etcd') }}

# etcd answers this with a read that needs a quorum, and fails it while there is an alarm.
etcd-healthy:
  check.http:
    - name: {{ (client_url ~ '/health')|json }}
    - match: '"health":"true"'
    - ca_bundle: /etc/kubernetes/pki/etcd-ca.crt
    - cert: /etc/kubernetes/pki/etcd-client.crt
    - key: /etc/kubernetes/pki/etcd-client.key
    - timeout: {{ pillar.checks.timeout|json }}
    - require:
      - etcd: etcd-member
      - check: etcd-stays-up
{% endif %}
