# The step of the workflow kubernetes.reboot. It manages nothing, so it leaves drift repair and the desired state alone.

{% from 'cluster.jinja' import address_of %}
{% from 'control-plane.jinja' import api_port, api_server, is_master, local_api, masters %}
{% from 'kube-proxy/settings.jinja' import livez_url %}
{% from 'kubernetes/drain.jinja' import drained, has_other_worker, uncordoned %}
{% set drains = pillar.kubernetes.drain.enabled and not salt['pillar.get']('reboot:skip_drain') %}

{% macro api_ready(url) -%}
  check.http:
    - name: {{ (url ~ '/readyz')|json }}
    - ca_bundle: /etc/kubernetes/pki/ca.crt
    - cert: /etc/kubernetes/pki/kubelet.crt
    - key: /etc/kubernetes/pki/kubelet.key
{%- endmacro %}

# An API server is ready only while its etcd member is, so these show that the quorum outlasts the reboot.
{% for id, node in masters|dictsort if is_master and id != grains.id %}
{{ ('before-reboot-' ~ id ~ '-ready')|json }}:
  {{ api_ready('https://' ~ address_of(node) ~ ':' ~ api_port) }}
    - timeout: {{ pillar.checks.timeout|json }}
    - failhard: true
    - prereq:
      - system: reboot
{% endfor %}

{% if drains and has_other_worker %}
drain-for-reboot:
  {{ drained() }}
    - prereq:
      - system: reboot
{% elif drains and 'node' in grains.get('roles', []) %}
only-worker:
  test.fail_without_changes:
    - comment: No other worker can take this node's pods, so a reboot stops them. To accept that, add --set skip_drain=true
    - prereq:
      - system: reboot
{% endif %}

reboot:
  system.rebooted:
    - {{ 'always' if salt['pillar.get']('reboot:all') else 'if_required' }}: true

{% if is_master %}
after-reboot-api-ready:
  {{ api_ready(local_api) }}
    - timeout: {{ pillar.checks.api_timeout|json }}
    - require:
      - system: reboot
{% endif %}

{% for unit in (['kube-controller-manager', 'kube-scheduler'] if is_master else []) + ['kubelet'] %}
after-reboot-{{ unit }}-stays-up:
  check.command:
    - name: /usr/local/sbin/check-unit {{ unit }} {{ pillar.checks.stable_for|int }}
    - timeout: {{ pillar.checks.timeout|json }}
    - require:
      - system: reboot
{% endfor %}

after-reboot-kubelet-reports:
  check.command:
    - name: {{ ['/usr/local/sbin/check-kubelet', api_server, grains.id]|map('quote')|join(' ')|json }}
    - timeout: {{ pillar.checks.timeout|json }}
    - require:
      - check: after-reboot-kubelet-stays-up

{% if pillar.kube_proxy.enabled %}
after-reboot-kube-proxy-healthy:
  check.http:
    - name: {{ livez_url|json }}
    - match: '"lastUpdated": ?"2'
    - match_type: pcre
    - timeout: {{ pillar.checks.timeout|json }}
    - require:
      - system: reboot
{% endif %}

uncordon:
  {{ uncordoned() }}
    - require:
      - check: after-reboot-*
