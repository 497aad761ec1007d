# chrony, on the provider's time source. Certificates and leases need clocks that agree.

{% from 'cluster.jinja' import provider %}

chrony-config:
  file.managed:
    - name: /etc/chrony/chrony.conf
    - mode: '0644'
    - makedirs: true
    - contents:
      - '# Written by kmaster from providers.yaml, or the pillar key provider:time_sources.'
      {%- for source in provider.time_sources %}
      - {{ source|json }}
      {%- endfor %}
      - driftfile /var/lib/chrony/chrony.drift
      - makestep 1 3
      - rtcsync

ntp-packages:
  pkg.installed:
    - pkgs: {{ pillar.ntp.packages|json }}
    - require:
      - file: chrony-config

chrony:
  service.running:
    - enable: true
    - watch:
      - pkg: ntp-packages
      - file: chrony-config
