# Follows the rotation of the CA kubernetes or front-proxy. Extension servers, the scheduler and the controller manager
# trust the CAs in a ConfigMap, to which API servers add each new one and from which they take only those that expire.

forget-old-cas:
  salt.function:
    - name: cmd.run
    - tgt: role:master
    - subset: 1
    - arg:
      - |
        cd /etc/kubernetes &&
        kubectl='/usr/local/bin/kubectl --kubeconfig admin.kubeconfig --namespace kube-system' &&
        cas=$($kubectl create configmap extension-apiserver-authentication --dry-run=client --output json \
          --from-file client-ca-file=pki/ca.crt --from-file requestheader-client-ca-file=pki/front-proxy-ca.crt) &&
        $kubectl patch configmap extension-apiserver-authentication --type merge --patch "$cas"
