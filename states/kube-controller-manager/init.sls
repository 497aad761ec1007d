# The controller manager. Each controller acts under a service account of its own.

{% import 'body.jinja' as body %}
{% from 'cluster.jinja' import provider %}

{% load_yaml as flags %}
kubeconfig: /etc/kubernetes/kube-controller-manager.kubeconfig
authentication-kubeconfig: /etc/kubernetes/kube-controller-manager.kubeconfig
authorization-kubeconfig: /etc/kubernetes/kube-controller-manager.kubeconfig
bind-address: 127.0.0.1
profiling: false
use-service-account-credentials: true
service-account-private-key-file: /etc/kubernetes/pki/service-account.key
root-ca-file: /etc/kubernetes/pki/ca.crt
cloud-provider: {{ 'external' if provider.external_cloud_provider else 'null' }}
{% endload %}

include:
  - kube-apiserver

kube-controller-manager-binary:
  {{ body.binary('kube-controller-manager', after_api_server=true) }}

kube-controller-manager-kubeconfig:
  {{ body.kubeconfig('kube-controller-manager') }}

kube-controller-manager-flags:
  {{ body.flags('kube-controller-manager', salt['pillar.get']('kube_controller_manager:flags', flags, merge=true)) }}

kube-controller-manager-unit:
  {{ body.unit('kube-controller-manager') }}

kube-controller-manager:
  service.running:
    - enable: true
    - require:
      - service: kube-apiserver
    - watch:
      - file: kube-controller-manager-binary
      - file: kube-controller-manager-flags
      - file: kube-controller-manager-unit
      - pki: kubernetes-ca
      - pki: kube-controller-manager-certificate
      - file: kube-controller-manager-kubeconfig
      - pki: service-account-key

{% if pillar.checks.enabled %}
kube-controller-manager-stays-up:
  {{ body.stays_up('kube-controller-manager') }}
{% endif %}
