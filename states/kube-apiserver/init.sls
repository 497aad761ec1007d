# The API server, on its node's etcd member.

{% from 'cluster.jinja' import address %}
{% from 'control-plane.jinja' import local_api %}
{% from 'macros.jinja' import binary, daemon, kubeconfig %}
{% set pki = '/etc/kubernetes/pki' %}

{% load_yaml as flags %}
advertise-address: {{ address|json }}
service-cluster-ip-range: {{ pillar.kubernetes.service_cidr|json }}
allow-privileged: true
authorization-mode: Node,RBAC
enable-admission-plugins: NodeRestriction
profiling: false

tls-cert-file: {{ pki }}/kube-apiserver.crt
tls-private-key-file: {{ pki }}/kube-apiserver.key
client-ca-file: {{ pki }}/ca.crt

etcd-servers: https://127.0.0.1:2379
etcd-cafile: {{ pki }}/etcd-ca.crt
etcd-certfile: {{ pki }}/etcd-client.crt
etcd-keyfile: {{ pki }}/etcd-client.key

kubelet-preferred-address-types: InternalIP,ExternalIP  # a Hetzner node may have only the second
kubelet-certificate-authority: {{ pki }}/ca.crt
kubelet-client-certificate: {{ pki }}/kubelet-client.crt
kubelet-client-key: {{ pki }}/kubelet-client.key

service-account-issuer: {{ ('https://kubernetes.default.svc.' ~ pillar.kubernetes.dns_domain)|json }}
service-account-key-file: {{ pki }}/service-account.pub
service-account-signing-key-file: {{ pki }}/service-account.key

# There is no kube-proxy here, so extension servers and webhooks are called at their pods' addresses.
enable-aggregator-routing: true
proxy-client-cert-file: {{ pki }}/front-proxy-client.crt
proxy-client-key-file: {{ pki }}/front-proxy-client.key
requestheader-client-ca-file: {{ pki }}/front-proxy-ca.crt
requestheader-allowed-names: front-proxy-client
requestheader-username-headers: X-Remote-User
requestheader-group-headers: X-Remote-Group
requestheader-extra-headers-prefix: X-Remote-Extra-
{% endload %}

include:
  - etcd
  - generate-cert

{{ binary('kube-apiserver') }}

{{ kubeconfig('admin') }}

{{ daemon('kube-apiserver', dict(flags, **pillar.kube_apiserver.flags), require=['etcd'], watch=[
    'kube-apiserver-certificate', 'kubelet-client-certificate', 'etcd-client-certificate', 'front-proxy-client-certificate',
    'etcd-ca', 'front-proxy-ca', 'service-account-key']) }}

# For logs, exec and port-forward. It is all that the API server's own client certificate may do.
kubelet-access:
  kubernetes.applied:
    - kubeconfig: /etc/kubernetes/admin.kubeconfig
    - contents: |
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: 'kmaster:kubelet-access'}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'system:kubelet-api-admin'}
        subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: kube-apiserver}]
    - require:
      - file: admin-kubeconfig
      - service: kube-apiserver

{% if pillar.checks.enabled %}
kube-apiserver-ready:
  check.http:
    - name: {{ local_api }}/readyz
    - ca_bundle: {{ pki }}/ca.crt
    - timeout: {{ pillar.checks.timeout|json }}
    - require:
      - check: kube-apiserver-stays-up
{% endif %}
