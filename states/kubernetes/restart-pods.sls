# kmaster run kubernetes.restart-pods: replaces every pod that may hold an old CA or an old service-account token.
#
#   --set delete_unmanaged=true       also pods that no controller replaces
#   --set delete_emptydir_data=true   also pods whose emptyDir data is then lost

{% from 'kubernetes/tasks/switches.jinja' import switches %}
{% set given = switches(['delete_unmanaged', 'delete_emptydir_data'])|load_json %}

restart-pods:
  salt.state:
    - tgt: role:master
    - subset: 1
    - sls: kubernetes.tasks.restart-pods
    - pillar: {{ ({'task': given} if given else {})|json }}
