# kube-proxy, as a systemd unit. It waits for an API server that does not answer.

{% from 'macros.jinja' import binary, flags_variable, kubeconfig %}

{% load_yaml as defaults %}
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection:
  kubeconfig: /etc/kubernetes/kube-proxy.kubeconfig
{% endload %}

include:
  - base

{{ binary('kube-proxy') }}

{{ kubeconfig('kube-proxy', pillar.kube_proxy.credentials) }}

kube-proxy-config:
  file.serialize:
    - name: /etc/kubernetes/kube-proxy.yaml
    - serializer: yaml
    - dataset: {{ salt['pillar.get']('kube_proxy:config', defaults, merge=true)|json }}
    - mode: '0644'
    - require:
      - file: kubernetes-folders

kube-proxy-flags:
  file.managed:
    - name: /etc/kubernetes/proxy
    - contents: {{ flags_variable('KUBE_PROXY_ARGS', pillar.kube_proxy.flags)|json }}
    - mode: '0644'
    - require:
      - file: kubernetes-folders

kube-proxy-unit:
  file.managed:
    - name: /etc/systemd/system/kube-proxy.service
    - source: salt://kube-proxy/kube-proxy.service
    - mode: '0644'

kube-proxy:
  service.running:
    - enable: true
    - require:
      - sls: base
    - watch:
      - file: kube-proxy-binary
      - file: kube-proxy-kubeconfig
      - file: kube-proxy-config
      - file: kube-proxy-flags
      - file: kube-proxy-unit
