# kmaster run kubernetes.restore --set snapshot=[NODE:]PATH
# Replaces etcd's data with a snapshot. Only NODE needs the file: by default, the first control-plane node by ID.
# Nothing stops until the snapshot is unpacked and every control-plane node has answered. It can be run again.

{% set snapshot = {'etcd_restore': pillar.get('snapshot') or raise('name the snapshot: --set snapshot=NODE:PATH')} %}

verify-snapshot:
  salt.state:
    - tgt: role:master
    - batch: 100%
    - sls: etcd.restore.prepare
    - pillar: {{ snapshot|json }}

stop-control-plane:
  salt.state:
    - tgt: role:master
    - batch: 100%
    - sls: etcd.restore.stop
    - require: [verify-snapshot]

start-restored-etcd:
  salt.state:
    - tgt: role:master
    - batch: 100%
    - sls: etcd.restore.start
    - pillar: {{ snapshot|json }}
    - require: [stop-control-plane]

restart-kubelets:
  salt.state:
    - tgt: role:master or role:node
    - sls: etcd.restore.clients
    - expect_minions: false
    - require: [start-restored-etcd]

# The other members join, everything starts and is checked, and the Nodes of machines that are gone are deleted.
# The rollout's stages take the control plane first.
apply-top-file:
{%- if opts.test %}
  test.configurable_test_state:
    - comment: Apply the top file to all nodes. A dry run cannot try that before the data is restored.
{%- else %}
  salt.state:
    - tgt: '*'
    - highstate: true
{%- endif %}
    - require: [start-restored-etcd]
