# The controller manager. Each controller acts under a service account of its own.

{% from 'cluster.jinja' import provider %}
{% from 'macros.jinja' import binary, daemon, kubeconfig %}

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

{{ binary('kube-controller-manager') }}

{{ kubeconfig('kube-controller-manager') }}

{{ daemon('kube-controller-manager', dict(flags, **pillar.kube_controller_manager.flags), require=['kube-apiserver'],
    watch=['kube-controller-manager-certificate', 'kube-controller-manager-kubeconfig', 'service-account-key']) }}
