kubectl-binary:
  file.symlink:
    - name: /usr/local/bin/kubectl
    - target: /srv/kube/kubectl
