# kubelet, on containerd.

{% import 'body.jinja' as body %}
{% from 'control-plane.jinja' import api_server, has_api %}
{% from 'kubelet/settings.jinja' import config, flags, healthz_url %}

include:
  - base
  - docker.containerd

kubelet-binary:
  {{ body.binary('kubelet') }}

kubelet-server-certificate:
  {{ body.certificate('kubelet-server') }}

kubelet-certificate:
  {{ body.certificate('kubelet') }}

kubelet-kubeconfig:
  {{ body.kubeconfig('kubelet') }}

kubelet-config:
  file.serialize:
    - name: /etc/kubernetes/kubelet.yaml
    - dataset: {{ config|json }}
    - mode: '0600'
    - require:
      - file: kubernetes-folders

kubelet-flags:
  {{ body.flags('kubelet', flags) }}

kubelet-unit:
  {{ body.unit('kubelet') }}

kubelet:
  service.running:
    - enable: true
    - require:
      - service: containerd
    - watch:
      - file: kubelet-binary
      - file: kubelet-flags
      - file: kubelet-unit
      - pki: kubernetes-ca
      - pki: kubelet-certificate
      - pki: kubelet-server-certificate
      - file: kubelet-kubeconfig
      - file: kubelet-config

{% if pillar.checks.enabled %}
kubelet-stays-up:
  {{ body.stays_up('kubelet') }}

{% if healthz_url %}
# kubelet serves this only once it has reached its runtime.
kubelet-healthy:
  check.http:
    - name: {{ healthz_url|json }}
    - timeout: {{ pillar.checks.timeout|json }}
    - require:
      - check: kubelet-stays-up
{% endif %}

{% if has_api %}
check-kubelet-script:
  file.managed:
    - name: /usr/local/sbin/check-kubelet
    - source: salt://kubelet/check-kubelet.sh
    - mode: '0755'

# In a first apply, the control plane may still be installing.
kubelet-finds-api:
  check.http:
    - name: {{ (api_server.rstrip('/') ~ '/readyz')|json }}
    - ca_bundle: /etc/kubernetes/pki/ca.crt
    - cert: /etc/kubernetes/pki/kubelet.crt
    - key: /etc/kubernetes/pki/kubelet.key
    - timeout: {{ pillar.checks.api_timeout|json }}
    - require:
      - check: kubelet-stays-up

kubelet-reports:
  check.command:
    - name: {{ ['/usr/local/sbin/check-kubelet', api_server, grains.id]|map('quote')|join(' ')|json }}
    - timeout: {{ pillar.checks.timeout|json }}
    - require:
      - file: check-kubelet-script
      - check: kubelet-finds-api
{% endif %}
{% endif %}
