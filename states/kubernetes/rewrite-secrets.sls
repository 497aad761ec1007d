# A workflow: stores anew each Secret that etcd does not have under the current key. A rotation of etcd-secrets runs it.

rewrite-secrets:
  salt.function:
    - name: kubernetes.rewrite_secrets
    - tgt: role:master
    - subset: 1
