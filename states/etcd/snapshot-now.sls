# The step of the workflow kubernetes.snapshot. It needs nothing but a running member.

{% from 'etcd/settings.jinja' import client_url %}

etcd-snapshot-now:
  etcd.snapshot:
    - name: {{ pillar.etcd.snapshots.folder|json }}
    - label: manual
    - keep: {{ pillar.etcd.snapshots.keep|json }}
    - endpoint: {{ client_url|json }}
