# For kubernetes.remove-node, on a control-plane node that stays.

{% set drain = pillar.kubernetes.drain %}

leaving-node-drained:
  kubernetes.drained:
    - name: {{ pillar.leaving_node.id|json }}
    - timeout: {{ drain.timeout|json }}
    - delete_unmanaged: {{ drain.delete_unmanaged|json }}
    - delete_emptydir_data: {{ drain.delete_emptydir_data|json }}
