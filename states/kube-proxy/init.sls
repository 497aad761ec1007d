# kube-proxy, as a systemd unit or as a static pod. Choosing one form, or neither, removes the other.

{% import 'body.jinja' as body %}
{% from 'control-plane.jinja' import has_api, is_master %}
{% from 'kube-proxy/settings.jinja' import config, flags, livez_url %}
{% set settings = pillar.kube_proxy %}
{% if settings.mode not in ['systemd', 'static-pod'] %}
  {{ raise('kube_proxy:mode must be systemd or static-pod; iptables or nftables goes in kube_proxy:config:mode') }}
{% endif %}
{% set form = settings.enabled and settings.mode %}

include:
  - base
  - kubelet.version
  {%- if is_master %}
  - kube-apiserver
  {%- endif %}

{% if form %}
kube-proxy-certificate:
  {{ body.certificate('kube-proxy') }}

kube-proxy-kubeconfig:
  {{ body.kubeconfig('kube-proxy') }}

kube-proxy-config:
  file.serialize:
    - name: /etc/kubernetes/kube-proxy.yaml
    - dataset: {{ config|json }}
    - mode: '0600'
    - require:
      - file: kubernetes-folders
{% endif %}

{% if form == 'systemd' %}
kube-proxy-binary:
  {{ body.binary('kube-proxy', after_api_server=is_master) }}

kube-proxy-flags:
  {{ body.flags('kube-proxy', flags) }}

kube-proxy-unit:
  {{ body.unit('kube-proxy') }}

kube-proxy:
  service.running:
    - enable: true
    - require:
      - file: kube-proxy-no-pod
    - watch:
      - file: kube-proxy-binary
      - file: kube-proxy-flags
      - file: kube-proxy-unit
      - pki: kubernetes-ca
      - pki: kube-proxy-certificate
      - file: kube-proxy-kubeconfig
      - file: kube-proxy-config

{% if pillar.checks.enabled %}
kube-proxy-stays-up:
  {{ body.stays_up('kube-proxy') }}
{% endif %}
{% else %}
# Removals run first: after a pending package, a dry run could not tell whether there is anything to remove.
kube-proxy-no-unit:
  service.dead:
    - name: kube-proxy
    - enable: false
    - order: 1
  file.absent:
    - name: /etc/systemd/system/kube-proxy.service
    - order: 1
    - require:
      - service: kube-proxy-no-unit
{% endif %}

{% if form == 'static-pod' %}
kube-proxy-pod:
  file.managed:
    - name: /etc/kubernetes/manifests/kube-proxy.yaml
    - source: salt://kube-proxy/pod.yaml.jinja
    - template: jinja
    - mode: '0600'
    - require:
      - kube-proxy-no-unit
      {%- if is_master %}
      - kube-apiserver
      {%- endif %}
      - file: kube-proxy-kubeconfig
      - file: kube-proxy-config

# It reads its CA only as it starts, and kubelet starts it again.
kube-proxy-pod-restart:
  cmd.run:
    - name: |
        command -v ctr >/dev/null || exit 0
        running=$(ctr -n k8s.io tasks list -q)
        for id in $(ctr -n k8s.io containers list -q 'labels."io.kubernetes.container.name"==kube-proxy,labels."io.kubernetes.pod.namespace"==kube-system'); do
          case $running in *"$id"*) ctr -n k8s.io tasks kill "$id" ;; esac
        done
    - onchanges:
      - pki: kubernetes-ca
      - pki: kube-proxy-certificate
{% else %}
kube-proxy-no-pod:
  file.absent:
    - name: /etc/kubernetes/manifests/kube-proxy.yaml
    - order: 1
{% endif %}

{% if form and pillar.checks.enabled and has_api %}
# Until it has read the Services and written their rules, kube-proxy says that it was last updated in the year 1.
kube-proxy-healthy:
  check.http:
    - name: {{ livez_url|json }}
    - match: '"lastUpdated": ?"2'
    - match_type: pcre
    - timeout: {{ pillar.checks.api_timeout|json }}
    {%- if form == 'systemd' %}
    - require:
      - check: kube-proxy-stays-up
    {%- else %}
    - stable_for: {{ pillar.checks.stable_for|json }}
    - require:
      - file: kube-proxy-pod
    {%- endif %}
{% endif %}
