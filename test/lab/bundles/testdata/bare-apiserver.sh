# Prepares an API server at the address $1, with no controller beside it, as the unit apiserver. It does not start it.
apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -qq install -y etcd-server >/dev/null
mkdir -p /etc/kubernetes
cd /etc/kubernetes
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out certificate.pem \
  -subj /O=system:masters/CN=admin -addext subjectAltName=IP:127.0.0.1
cat >admin.kubeconfig <<CONFIG
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: lab}}]
clusters: [{name: lab, cluster: {server: 'https://127.0.0.1:6443', certificate-authority: certificate.pem}}]
users: [{name: lab, user: {client-certificate: certificate.pem, client-key-data: $(base64 -w0 key.pem)}}]
CONFIG
cat >/etc/systemd/system/apiserver.service <<UNIT
[Service]
WorkingDirectory=/etc/kubernetes
ExecStart=/srv/kube/kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address=$1 --allow-privileged \
  --authorization-mode=RBAC --client-ca-file=certificate.pem --tls-cert-file=certificate.pem --tls-private-key-file=key.pem \
  --service-cluster-ip-range=10.96.0.0/16 --service-account-issuer=https://lab \
  --service-account-key-file=certificate.pem --service-account-signing-key-file=key.pem
UNIT
