# A one-member etcd.

etcd-config:
  file.managed:
    - name: /etc/default/etcd
    - mode: '0644'
    - contents:
      - '# Written by kmaster from the pillar key etcd:config.'
      {%- for name, value in pillar.etcd.config|dictsort if value is not none %}
      - {{ ('ETCD_' ~ name|upper|replace('-', '_') ~ '=' ~ value|string|quote)|json }}
      {%- endfor %}

# Debian starts etcd as it installs it, and the first start fixes the member's name and address.
etcd-packages:
  pkg.installed:
    - pkgs: {{ pillar.etcd.packages|json }}
    - require:
      - file: etcd-config

etcd:
  service.running:
    - enable: true
    - watch:
      - pkg: etcd-packages
      - file: etcd-config
