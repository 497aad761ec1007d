# The scheduler.

{% import 'body.jinja' as body %}

{% load_yaml as flags %}
kubeconfig: /etc/kubernetes/kube-scheduler.kubeconfig
authentication-kubeconfig: /etc/kubernetes/kube-scheduler.kubeconfig
authorization-kubeconfig: /etc/kubernetes/kube-scheduler.kubeconfig
bind-address: 127.0.0.1
profiling: false
{% endload %}

include:
  - kube-apiserver

kube-scheduler-binary:
  {{ body.binary('kube-scheduler', after_api_server=true) }}

kube-scheduler-kubeconfig:
  {{ body.kubeconfig('kube-scheduler') }}

kube-scheduler-flags:
  {{ body.flags('kube-scheduler', salt['pillar.get']('kube_scheduler:flags', flags, merge=true)) }}

kube-scheduler-unit:
  {{ body.unit('kube-scheduler') }}

kube-scheduler:
  service.running:
    - enable: true
    - require:
      - service: kube-apiserver
    - watch:
      - file: kube-scheduler-binary
      - file: kube-scheduler-flags
      - file: kube-scheduler-unit
      - pki: kubernetes-ca
      - pki: kube-scheduler-certificate
      - file: kube-scheduler-kubeconfig

{% if pillar.checks.enabled %}
kube-scheduler-stays-up:
  {{ body.stays_up('kube-scheduler') }}
{% endif %}
