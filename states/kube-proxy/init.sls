# kube-proxy, as a systemd unit or as a static pod. Choosing one form, or neither, removes the other.

{% from 'control-plane.jinja' import has_api %}
{% from 'macros.jinja' import binary, certificate, daemon, kubeconfig %}
{% set settings = pillar.kube_proxy %}
{% if settings.mode not in ['systemd', 'static-pod'] %}
  {{ raise('kube_proxy:mode must be systemd or static-pod; iptables or nftables goes in kube_proxy:config:mode') }}
{% endif %}
{% set form = settings.enabled and settings.mode %}

{% load_yaml as defaults %}
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection: {kubeconfig: /etc/kubernetes/kube-proxy.kubeconfig}
hostnameOverride: {{ grains.id|json }}
clusterCIDR: {{ pillar.kubernetes.pod_cidr|json }}
{% endload %}

include:
  - base

{% if form %}
{{ certificate('kube-proxy') }}

{{ kubeconfig('kube-proxy') }}

kube-proxy-config:
  file.serialize:
    - name: /etc/kubernetes/kube-proxy.yaml
    - dataset: {{ salt['pillar.get']('kube_proxy:config', defaults, merge=true)|json }}
    - mode: '0644'
    - require:
      - file: kubernetes-folders
{% endif %}

{% if form == 'systemd' %}
{{ binary('kube-proxy') }}

{{ daemon('kube-proxy', settings.flags, require=['kube-proxy-no-pod'],
    watch=['kube-proxy-certificate', 'kube-proxy-kubeconfig', 'kube-proxy-config']) }}
{% else %}
# Removals run first: after a pending package, a dry run could not tell whether there is anything to remove.
kube-proxy-no-unit:
  service.dead:
    - name: kube-proxy
    - enable: false
    - order: first
  file.absent:
    - name: /etc/systemd/system/kube-proxy.service
    - order: first
    - require:
      - service: kube-proxy-no-unit
{% endif %}

{% if form == 'static-pod' %}
kube-proxy-pod:
  file.managed:
    - name: /etc/kubernetes/manifests/kube-proxy.yaml
    - source: salt://kube-proxy/pod.yaml.jinja
    - template: jinja
    - mode: '0644'
    - require:
      - kube-proxy-no-unit
      - file: kube-proxy-kubeconfig
      - file: kube-proxy-config
{% else %}
kube-proxy-no-pod:
  file.absent:
    - name: /etc/kubernetes/manifests/kube-proxy.yaml
    - order: first
{% endif %}

{% if form and pillar.checks.enabled and has_api %}
{% set healthz = settings.config.get('healthzBindAddress') or '0.0.0.0:10256' %}
# Until it has read the Services and written their rules, kube-proxy says that it was last updated in the year 1.
kube-proxy-healthy:
  check.http:
    - name: {{ ('http://' ~ healthz|regex_replace('^0\\.0\\.0\\.0', '127.0.0.1') ~ ('' if ':' in healthz else ':10256') ~ '/livez')|json }}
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
