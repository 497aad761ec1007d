# The step of the workflow kubernetes.restart-pods, on one control-plane node.

{% set settings = pillar.kubernetes.drain %}

restart-pods:
  kubernetes.pods_restarted:
    - timeout: {{ settings.timeout|json }}
    - delete_unmanaged: {{ settings.delete_unmanaged|json }}
    - delete_emptydir_data: {{ settings.delete_emptydir_data|json }}
