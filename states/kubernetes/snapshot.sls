# kmaster run kubernetes.snapshot [--set snapshot_node=ID]
# Takes a snapshot of etcd on one control-plane node: by default the first that is online.

take-snapshot:
  salt.state:
    - tgt: {{ ('role:master and L@' ~ pillar.snapshot_node if pillar.get('snapshot_node') else 'role:master')|json }}
    - subset: 1
    - sls: etcd.snapshot-now
