# The scheduler.

{% from 'macros.jinja' import binary, daemon, kubeconfig %}

{% load_yaml as flags %}
kubeconfig: /etc/kubernetes/kube-scheduler.kubeconfig
authentication-kubeconfig: /etc/kubernetes/kube-scheduler.kubeconfig
authorization-kubeconfig: /etc/kubernetes/kube-scheduler.kubeconfig
bind-address: 127.0.0.1
profiling: false
{% endload %}

include:
  - kube-apiserver

{{ binary('kube-scheduler') }}

{{ kubeconfig('kube-scheduler') }}

{{ daemon('kube-scheduler', dict(flags, **pillar.kube_scheduler.flags), require=['kube-apiserver'],
    watch=['kube-scheduler-certificate', 'kube-scheduler-kubeconfig']) }}
