# A workflow: stores anew each Secret that etcd does not have under the current key. A rotation of etcd-secrets runs it.

{% from 'kube-apiserver/encryption.jinja' import config, etcd_arguments %}

rewrite-secrets:
  salt.function:
    - name: kubernetes.rewrite_secrets
    - tgt: role:master
    - subset: 1
    - kwarg: {{ dict(etcd_arguments()|load_json, config=config)|json }}
