# The API server, on its node's etcd member.

{% import 'body.jinja' as body %}
{% from 'cluster.jinja' import address %}
{% from 'control-plane.jinja' import local_api %}
{% from 'etcd/settings.jinja' import client_url as etcd_url %}
{% set pki = '/etc/kubernetes/pki' %}

{% load_yaml as flags %}
advertise-address: {{ address|json }}
service-cluster-ip-range: {{ pillar.kubernetes.service_cidr|json }}
allow-privileged: true
authorization-config: /etc/kubernetes/authorization.yaml
enable-admission-plugins: NodeRestriction
profiling: false

# It turns unready and leaves the `kubernetes` Service, serves on while its clients move, and then ends their watches.
shutdown-delay-duration: 5s
shutdown-send-retry-after: true
shutdown-watch-termination-grace-period: 2s

# It rotates this log itself.
audit-policy-file: /etc/kubernetes/audit-policy.yaml
audit-log-path: /var/log/kubernetes/audit/audit.log
audit-log-maxsize: 100
audit-log-maxbackup: 10
audit-log-maxage: 30
audit-log-compress: true

tls-cert-file: {{ pki }}/kube-apiserver.crt
tls-private-key-file: {{ pki }}/kube-apiserver.key
client-ca-file: {{ pki }}/ca.crt

etcd-servers: {{ etcd_url|json }}
etcd-cafile: {{ pki }}/etcd-ca.crt
etcd-certfile: {{ pki }}/etcd-client.crt
etcd-keyfile: {{ pki }}/etcd-client.key

kubelet-preferred-address-types: InternalIP,ExternalIP  # a Hetzner node may have only the second
kubelet-certificate-authority: /run/kube-apiserver/kubelet-cas.crt  # its unit writes this
kubelet-client-certificate: {{ pki }}/kubelet-client.crt
kubelet-client-key: {{ pki }}/kubelet-client.key

service-account-issuer: {{ ('https://kubernetes.default.svc.' ~ pillar.kubernetes.dns_domain)|json }}
service-account-extend-token-expiration: false  # or a pod's token would last a year
service-account-key-file: {{ pki }}/service-account.pub
service-account-signing-key-file: {{ pki }}/service-account.key

# Extension servers and webhooks are called at their pods' addresses, which needs no kube-proxy.
enable-aggregator-routing: true
proxy-client-cert-file: {{ pki }}/front-proxy-client.crt
proxy-client-key-file: {{ pki }}/front-proxy-client.key
requestheader-client-ca-file: {{ pki }}/front-proxy-ca.crt
requestheader-allowed-names: front-proxy-client
requestheader-username-headers: X-Remote-User
requestheader-group-headers: X-Remote-Group
requestheader-extra-headers-prefix: X-Remote-Extra-
{% endload %}
{% set flags = salt['pillar.get']('kube_apiserver:flags', flags, merge=true) %}
{% for flag, value in flags.items() if value is not none and flag is match('authorization-(mode|policy|webhook)') %}
  {{ raise('kube_apiserver:flags:' ~ flag ~ ' cannot go with authorization-config; see kube_apiserver:authorization_webhooks') }}
{% endfor %}

include:
  - kubelet.version
  - etcd
  - generate-cert
  - .authorization
  - .removed-nodes

# An upgrade cannot be undone, other than by a restore.
snapshot-before-upgrade:
  etcd.snapshot:
    - name: {{ pillar.etcd.snapshots.folder|json }}
    - label: upgrade
    - endpoint: {{ etcd_url|json }}
    - onlyif: systemctl is-enabled --quiet kube-apiserver
    - prereq:
      - file: kube-apiserver-binary

kube-apiserver-binary:
  {{ body.binary('kube-apiserver') }}

admin-kubeconfig:
  {{ body.kubeconfig('admin') }}

kube-apiserver-audit-policy:
  file.managed:
    - name: /etc/kubernetes/audit-policy.yaml
    - source: salt://kube-apiserver/audit-policy.yaml.jinja
    - template: jinja
    - mode: '0600'
    - require:
      - file: kubernetes-folders

kube-apiserver-flags:
  {{ body.flags('kube-apiserver', flags) }}

kube-apiserver-unit:
  {{ body.unit('kube-apiserver', template=true) }}

{% if 'encryption-provider-config' not in flags %}
# The flag is in a drop-in, which stays if an older tree is applied. Without it the API server could not read its Secrets.
kube-apiserver-encryption:
  kubernetes.encryption_config:
    - name: /etc/kubernetes/secrets-encryption.yaml
    - key: etcd-secrets
    - drop_in: /etc/systemd/system/kube-apiserver.service.d/encryption.conf
    - command: /usr/local/bin/kube-apiserver --encryption-provider-config=/etc/kubernetes/secrets-encryption.yaml $ARGS
    {%- for flag in ['etcd-servers', 'etcd-cafile', 'etcd-certfile', 'etcd-keyfile', 'etcd-prefix'] if flags.get(flag) %}
    - {{ flag|replace('-', '_') }}: {{ (flags[flag]|join(',') if flags[flag] is list else flags[flag])|json }}
    {%- endfor %}
    - require:
      - file: kube-apiserver-unit
      - etcd: etcd-member
    - watch_in:
      - service: kube-apiserver
{% endif %}

kube-apiserver:
  service.running:
    - enable: true
    - require:
      - etcd: etcd-member
      - file: kube-apiserver-authorization
    - watch:
      - service: etcd
      - file: kube-apiserver-binary
      - file: kube-apiserver-flags
      - file: kube-apiserver-unit
      - pki: kubernetes-ca
      - file: kube-apiserver-audit-policy
      - pki: kube-apiserver-certificate
      - pki: kubelet-client-certificate
      - pki: etcd-client-certificate
      - pki: front-proxy-client-certificate
      - pki: etcd-ca
      - pki: front-proxy-ca
      - pki: kubelet-ca
      - pki: service-account-key

# This node's own rights, which its removal withdraws. Whatever uses admin.kubeconfig requires this.
admin-rights:
  kubernetes.authorized:
    - policy: bootstrap
    - contents: |
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: {{ ('kmaster:admin:' ~ grains.id)|json }}}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
        subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: {{ ('admin:' ~ grains.id)|json }}}]
    - require:
      - file: admin-kubeconfig
      - service: kube-apiserver

# The group that `kmaster kubeconfig` gives by default.
admins-group-rights:
  kubernetes.applied:
    - contents: |
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: 'kmaster:admins'}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
        subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: 'kmaster:admins'}]
    - require:
      - kubernetes: admin-rights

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
      - kubernetes: admin-rights

{% if pillar.checks.enabled %}
kube-apiserver-stays-up:
  {{ body.stays_up('kube-apiserver') }}

kube-apiserver-ready:
  check.http:
    - name: {{ local_api }}/readyz
    - ca_bundle: {{ pki }}/ca.crt
    - timeout: {{ pillar.checks.timeout|json }}
    - require:
      - check: kube-apiserver-stays-up
{% endif %}
