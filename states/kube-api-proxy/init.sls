# HAProxy on a worker's loopback, which passes each connection to an API server that is ready.
# A worker that reaches the API directly gets nothing here.

{% from 'control-plane.jinja' import api_server, is_master, local_api %}

include:
  - base

{% if api_server == local_api and not is_master %}
kube-api-proxy-config:
  file.managed:
    - name: /etc/haproxy/haproxy.cfg
    - source: salt://kube-api-proxy/haproxy.cfg.jinja
    - template: jinja
    - mode: '0644'
    - makedirs: true

kube-api-proxy-packages:
  pkg.installed:
    - pkgs: {{ pillar.kube_api_proxy.packages|json }}
    - require:
      - pki: kubernetes-ca
      - file: kube-api-proxy-config

haproxy:
  service.running:
    - enable: true
    - reload: true
    - watch:
      - pkg: kube-api-proxy-packages
      - pki: kubernetes-ca
      - file: kube-api-proxy-config
{% endif %}
