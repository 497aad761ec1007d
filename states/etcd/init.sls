# etcd, with a member on each control-plane node. Clients are local, and all connections need a certificate.

{% import 'body.jinja' as body %}
{% from 'etcd/settings.jinja' import client_url, config %}

include:
  - base
  - generate-cert

# First: after a pending package, a dry run could not tell whether the user is still missing.
etcd-user:
  user.present:
    - name: etcd
    - system: true
    - usergroup: true
    - home: /var/lib/etcd/
    - shell: /usr/sbin/nologin
    - order: 1

# etcd reads these for each connection, so a renewal needs no restart.
etcd-certificate:
  pki.certificate:
    - name: /etc/kubernetes/pki/etcd.crt
    - key: /etc/kubernetes/pki/etcd.key
    - policy: etcd
    - user: etcd
    - require:
      - user: etcd-user
      - file: kubernetes-folders

etcd-members:
  file.managed:
    - name: /etc/kubernetes/etcd-members
    - contents: {{ config['initial-cluster'].split(',')|json }}
    - mode: '0644'
    - require:
      - file: kubernetes-folders

# Two new members beside one old one would have a quorum of their own. Until this passes, every apply repeats it.
etcd-members-agree:
  cmd.script:
    - source: salt://etcd/check-members.sh
    - env:
        SELF: {{ config['initial-advertise-peer-urls']|json }}
        DATA: {{ config['data-dir']|json }}
        STATE: {{ config.get('initial-cluster-state', 'new')|json }}
    - onchanges:
      - file: etcd-members
    - require:
      - pkg: base-packages
      - pki: etcd-ca
      - pki: etcd-certificate

etcd-config:
  file.managed:
    - name: /etc/default/etcd
    - mode: '0644'
    - contents:
      - '# Written by kmaster from the pillar key etcd:config.'
      {%- for name, value in config|dictsort if value is not none %}
      - {{ ('ETCD_' ~ name|upper|replace('-', '_') ~ '=' ~ value|string|quote)|json }}
      {%- endfor %}
    - require:
      - cmd: etcd-members-agree

etcd-unit:
  file.managed:
    - name: /etc/systemd/system/etcd.service.d/kubernetes.conf
    - contents: |
        [Service]
        # A start ends once there is a quorum, and the other members may still be installing.
        TimeoutStartSec=5min
        Restart=always
        RestartSec=5
    - mode: '0644'
    - makedirs: true

# Debian starts etcd as it installs it, and the first start fixes the members.
etcd-packages:
  pkg.installed:
    - pkgs: {{ pillar.etcd.packages|json }}
    - require:
      - file: etcd-config
      - file: etcd-unit

etcd:
  service.running:
    - enable: true
    - watch:
      - pkg: etcd-packages
      - pki: etcd-ca
      - file: etcd-config
      - file: etcd-unit

{% if pillar.checks.enabled %}
etcd-stays-up:
  {{ body.stays_up('etcd') }}

# etcd answers this with a read that needs a quorum, and fails it while there is an alarm.
etcd-healthy:
  check.http:
    - name: {{ (client_url ~ '/health')|json }}
    - match: '"health":"true"'
    - ca_bundle: /etc/kubernetes/pki/etcd-ca.crt
    - cert: /etc/kubernetes/pki/etcd-client.crt
    - key: /etc/kubernetes/pki/etcd-client.key
    - timeout: {{ pillar.checks.timeout|json }}
    - require:
      - check: etcd-stays-up
      - pki: etcd-client-certificate
{% endif %}
