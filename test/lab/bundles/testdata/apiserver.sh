# Starts a throwaway API server at the address $1, on this node's etcd. It knows the worker $2 and kube-proxy by token.
mkdir -p /root/api
cd /root/api
openssl genrsa -out accounts.key 2048
cat >tokens.csv <<TOKENS
admin-token,admin,1,system:masters
kubelet-token,system:node:$2,2,system:nodes
kube-proxy-token,system:kube-proxy,3
TOKENS
systemd-run --unit=apiserver --same-dir /srv/kube/kube-apiserver --etcd-servers=http://127.0.0.1:2379 \
  --advertise-address="$1" --cert-dir=. --token-auth-file=tokens.csv --authorization-mode=Node,RBAC \
  --service-cluster-ip-range=10.96.0.0/16 --service-account-issuer=https://lab \
  --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key
