# kmaster run kubernetes.restart-pods: replaces every pod that may hold an old CA or an old service-account token.

restart-pods:
  salt.state:
    - tgt: role:master
    - subset: 1
    - sls: kubernetes.tasks.restart-pods
