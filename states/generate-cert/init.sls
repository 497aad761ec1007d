# The control plane's certificates and keys. The policies for them are in top.sls.yaml.

{% from 'cluster.jinja' import address_in %}
{% from 'macros.jinja' import certificate %}
{% set cluster = pillar.kubernetes %}
{% set host = cluster.api_server|regex_match('https://\[?([^/\[\]]+?)\]?(?::\d+)?/?$')
    or raise('kubernetes:api_server must look like https://HOST:PORT') %}

include:
  - base

{{ certificate('kube-apiserver', [host[0], address_in(cluster.service_cidr, 1), 'kubernetes.default.svc.' ~ cluster.dns_domain]
    + pillar.kube_apiserver.names) }}

{% for name in ['admin', 'kube-controller-manager', 'kube-scheduler', 'kubelet-client', 'etcd-client', 'front-proxy-client'] %}
{{ certificate(name) }}
{% endfor %}

{% for name in ['etcd', 'front-proxy'] %}
{{ name }}-ca:
  pki.ca:
    - name: /etc/kubernetes/pki/{{ name }}-ca.crt
    - ca: {{ name }}
    - require:
      - file: kubernetes-folders
{% endfor %}

# Shared, so that each API server accepts the tokens that the others signed.
service-account-key:
  pki.shared_key:
    - name: /etc/kubernetes/pki/service-account.key
    - public: /etc/kubernetes/pki/service-account.pub
    - key: service-account
    - require:
      - file: kubernetes-folders
