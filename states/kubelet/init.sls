# kubelet, on containerd.

{% import 'body.jinja' as body %}
{% from 'control-plane.jinja' import api_server, has_api, is_master %}
{% from 'kubelet/settings.jinja' import config, flags, healthz_url, shutdown_delay %}

include:
  - base
  - kubelet.version
  {%- if is_master %}
  - kube-apiserver
  {%- endif %}
  - docker.containerd
  - kubelet.drain

kubelet-binary:
  {{ body.binary('kubelet', after_api_server=is_master) }}

# kubelet ends its pods while logind holds a shutdown back for it. The name sorts after unattended-upgrades' own limit.
kubelet-shutdown-delay:
  file.managed:
    - name: /etc/systemd/logind.conf.d/zz-kubelet.conf
    - contents: |
        [Login]
        InhibitDelayMaxSec={{ shutdown_delay }}
    - mode: '0644'
    - makedirs: true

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
    - show_changes: true  # it is closed for the CIS benchmark, and has no credentials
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
      - file: kubelet-shutdown-delay

# A reboot needs it too.
check-kubelet-script:
  file.managed:
    - name: /usr/local/sbin/check-kubelet
    - source: salt://kubelet/check-kubelet.sh
    - mode: '0755'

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
