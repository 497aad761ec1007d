# kmaster run kubernetes.reboot: drains and reboots the nodes that need it, one at a time and the control plane first.
#
#   --set all=true                    every node, needed or not
#   --set target=EXPR                 only these nodes
#   --set drain=false                 leave the pods where they are
#   --set delete_unmanaged=true       evict pods that no controller replaces
#   --set delete_emptydir_data=true   evict pods whose emptyDir data is then lost

{% from 'kubernetes/tasks/switches.jinja' import switches %}
{% set given = switches(['all', 'drain', 'delete_unmanaged', 'delete_emptydir_data'])|load_json %}

reboot:
  salt.state:
    - tgt: {{ ('( role:master or role:node ) and ( ' ~ pillar.get('target', '*') ~ ' )')|json }}
    - sls: kubernetes.tasks.reboot
    - batch: 1
    - pillar: {{ ({'task': given} if given else {})|json }}
