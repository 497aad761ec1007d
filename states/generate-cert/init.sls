# The control plane's certificates and keys. The policies for them are in top.sls.yaml.

{% import 'body.jinja' as body %}
{% from 'cluster.jinja' import api_service_ip %}
{% set cluster = pillar.kubernetes %}
{% set host = cluster.api_server|regex_match('https://\[?([^/\[\]]+?)\]?(?::\d+)?/?$')
    or raise('kubernetes:api_server must look like https://HOST:PORT') %}

include:
  - base

kube-apiserver-certificate:
  {{ body.certificate('kube-apiserver', [host[0], api_service_ip, 'kubernetes.default.svc.' ~ cluster.dns_domain]
      + pillar.kube_apiserver.names) }}

admin-certificate:
  {{ body.certificate('admin') }}

kube-controller-manager-certificate:
  {{ body.certificate('kube-controller-manager') }}

kube-scheduler-certificate:
  {{ body.certificate('kube-scheduler') }}

kubelet-client-certificate:
  {{ body.certificate('kubelet-client') }}

etcd-client-certificate:
  {{ body.certificate('etcd-client') }}

front-proxy-client-certificate:
  {{ body.certificate('front-proxy-client') }}

etcd-ca:
  {{ body.ca('etcd') }}

front-proxy-ca:
  {{ body.ca('front-proxy') }}

# Shared, so that each API server accepts the tokens that the others signed.
service-account-key:
  pki.shared_key:
    - name: /etc/kubernetes/pki/service-account.key
    - public: /etc/kubernetes/pki/service-account.pub
    - key: service-account
    - require:
      - file: kubernetes-folders
