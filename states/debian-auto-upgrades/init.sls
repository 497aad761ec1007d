# Unattended upgrades from Debian's stable and security archives. No node reboots by itself.

auto-upgrades-config:
  file.managed:
    - name: /etc/apt/apt.conf.d/52kubernetes-auto-upgrades
    - mode: '0644'
    - contents:
      - // Written by kmaster from the pillar key auto_upgrades.
      - APT::Periodic::Update-Package-Lists "{{ pillar.auto_upgrades.days }}";
      - APT::Periodic::Unattended-Upgrade "{{ pillar.auto_upgrades.days }}";
      - Unattended-Upgrade::Automatic-Reboot "false";
      {%- for prefix in pillar.auto_upgrades.exclude %}
      - {{ ('Unattended-Upgrade::Package-Blacklist:: "' ~ prefix ~ '";')|json }}
      {%- endfor %}

auto-upgrades-packages:
  pkg.installed:
    - pkgs: {{ pillar.auto_upgrades.packages|json }}
    - require:
      - file: auto-upgrades-config
