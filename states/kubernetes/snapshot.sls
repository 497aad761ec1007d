# kmaster run kubernetes.snapshot [--set node=ID]
# Takes a snapshot of etcd on one control-plane node: by default the first that is online.

take-snapshot:
  salt.state:
    - tgt: {{ ('role:master and L@' ~ pillar.node if pillar.get('node') else 'role:master')|json }}
    - subset: 1
    - sls: etcd.snapshot-now
