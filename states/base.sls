# What every node needs before it can run containers.

{% import 'body.jinja' as body %}
{% from 'cluster.jinja' import address, provider %}

{% if not address or grains.id is not match('[a-z0-9]([-.a-z0-9]*[a-z0-9])?$') %}
node-is-unfit:
  test.fail_without_changes:
    - comment: >-
        A node needs an ID of lower-case letters, digits, dashes and dots, and an IPv4 address in kubernetes:node_cidr.
        This one is {{ grains.id }}, at {{ grains.kmaster.addresses|join(', ') or 'no address' }}.
    - order: first
    - failhard: true
    - live_only: true
{% endif %}

# Ahead of any package, after which a dry run could not tell whether a folder is still missing.
kubernetes-folders:
  file.directory:
    - names: [/etc/kubernetes/manifests, /etc/kubernetes/pki]
    - mode: '0755'
    - makedirs: true

kubernetes-ca:
  pki.ca:
    - name: /etc/kubernetes/pki/ca.crt
    - ca: kubernetes
    - require:
      - file: kubernetes-folders

# Of kubelets' serving certificates, so that none of them can pass for an API server's.
kubelet-ca:
  {{ body.ca('kubelet') }}

check-unit-script:
  file.managed:
    - name: /usr/local/sbin/check-unit
    - source: salt://checks/check-unit.sh
    - mode: '0755'

base-packages:
  pkg.installed:
    - pkgs: {{ pillar.base.packages|json }}

{% for module in pillar.base.kernel_modules %}
{{ ('kmod-' ~ module)|json }}:
  kmod.present:
    - name: {{ module|json }}
    - persist: true
    - require:
      - pkg: base-packages
{% endfor %}

{% for name, value in dict(provider.sysctl, **pillar.base.sysctl)|dictsort if value is not none %}
{{ ('sysctl-' ~ name)|json }}:
  sysctl.present:
    - name: {{ name|json }}
    - value: {{ value|json }}
    - config: /etc/sysctl.d/90-kubernetes.conf
{% endfor %}
