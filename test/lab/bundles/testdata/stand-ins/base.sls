# The states of this folder take the place of the cluster's own, on a node that has only an API server.
kubernetes-folders:
  file.directory:
    - name: /etc/kubernetes
