# etcd's program, settings and data folder. Nothing here starts it. All connections need a certificate.

{% import 'body.jinja' as body %}
{% from 'etcd/settings.jinja' import config, data_dir, wal_dir %}

include:
  - base
  - generate-cert

etcd-is-new-enough:
  {{ body.new_enough('etcd', pillar.etcd) }}

# First: after a pending package, a dry run could not tell whether the user is still missing.
etcd-user:
  user.present:
    - name: etcd
    - system: true
    - usergroup: true
    - home: /var/lib/etcd/
    - shell: /usr/sbin/nologin
    - order: 1

etcd-data-folder:
  file.directory:
    - name: {{ data_dir|json }}
    - user: etcd
    - group: etcd
    - mode: '0700'
    - makedirs: true
    - order: 1
    - require:
      - user: etcd-user

etcd-certificate-folder:
  file.directory:
    - name: /etc/etcd
    - mode: '0755'
    - order: 1

# etcd reads these for each connection, so a renewal needs no restart. They are its own, and /etc/kubernetes/pki is root's.
etcd-certificate:
  pki.certificate:
    - name: /etc/etcd/etcd.crt
    - key: /etc/etcd/etcd.key
    - policy: etcd
    - user: etcd
    - require:
      - user: etcd-user
      - file: etcd-certificate-folder

etcd-config:
  file.managed:
    - name: /etc/default/etcd
    - mode: '0600'
    - contents:
      - '# Written by kmaster from the pillar key etcd:config.'
      {%- for name, value in config|dictsort if value is not none %}
      - {{ ('ETCD_' ~ name|upper|replace('-', '_') ~ '=' ~ value|string|quote)|json }}
      {%- endfor %}

etcd-unit:
  file.managed:
    - name: /etc/systemd/system/etcd.service.d/kubernetes.conf
    - contents: |
        [Unit]
        # It starts from its data, or from the settings that the state etcd-member-added writes for a first start.
        ConditionPathExistsGlob=|{{ wal_dir or data_dir ~ '/member/wal' }}/*.wal
        ConditionPathExists=|/run/etcd-initial-cluster
        # The API server stops with etcd, and so comes back with it.
        Wants=kube-apiserver.service

        [Service]
        EnvironmentFile=-/run/etcd-initial-cluster
        # A start ends once there is a quorum, and the other members may still be booting.
        TimeoutStartSec=5min
        Restart=always
        RestartSec=5
    - mode: '0600'
    - makedirs: true

# Without those two files, Debian would start a cluster of one as it installs etcd.
etcd-packages:
  pkg.installed:
    - pkgs: {{ pillar.etcd.packages|json }}
    - require:
      - file: etcd-config
      - file: etcd-unit
