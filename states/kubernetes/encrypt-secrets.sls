# A workflow: encrypts the Secrets of a cluster that has had them in the clear. A new cluster does not need it.
# No API server encrypts before all of them can read. It can be run again after a failure.

include:
  - kubernetes.rewrite-secrets

api-servers-can-read:
  salt.state:
    - tgt: role:master
    - highstate: true

start-encrypting:
  salt.function:
    - name: kubernetes.start_encrypting
    - tgt: role:master
    - require:
      - salt: api-servers-can-read

api-servers-encrypt:
  salt.state:
    - tgt: role:master
    - highstate: true
    - require:
      - salt: start-encrypting
    - require_in:
      - salt: rewrite-secrets

# Otherwise etcd's database, and so each new snapshot, would still hold the Secrets as they were.
defragment-etcd:
  salt.function:
    - name: kubernetes.defragment_etcd
    - tgt: role:master
    - batch: 1
    - require:
      - salt: rewrite-secrets
