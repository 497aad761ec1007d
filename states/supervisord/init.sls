# supervisord, running a watchdog for each node daemon. systemd restarts one that exits; these restart one that hangs.

{% from 'kubelet/settings.jinja' import healthz_url %}
{% set checks = {'kubelet': healthz_url and "curl -fsS --noproxy '*' " ~ healthz_url|quote} %}

watchdog-script:
  file.managed:
    - name: /usr/local/sbin/unit-watchdog
    - source: salt://supervisord/unit-watchdog.sh
    - mode: '0755'

supervisord-config:
  file.managed:
    - name: /etc/supervisor/conf.d/watchdogs.conf
    - mode: '0644'
    - makedirs: true
    - contents:
      - '; Written by kmaster from the pillar key supervisord:watchdogs.'
      {%- for unit, watchdog in pillar.supervisord.watchdogs|dictsort if watchdog and (watchdog.get('check') or checks[unit]) %}
      {%- set command = [unit, watchdog.interval|string, watchdog.get('check') or checks[unit]]|map('quote')|join(' ')|replace('%', '%%') %}
      - {{ ('[program:watchdog-' ~ unit ~ ']')|json }}
      - {{ ('command=/usr/local/sbin/unit-watchdog ' ~ command)|json }}
      - autorestart=true
      - stopasgroup=true
      - redirect_stderr=true
      - {{ ('stdout_logfile=/var/log/supervisor/watchdog-' ~ unit ~ '.log')|json }}
      {%- endfor %}

supervisord-packages:
  pkg.installed:
    - pkgs: {{ pillar.supervisord.packages|json }}
    - require:
      - file: watchdog-script
      - file: supervisord-config

supervisor:
  service.running:
    - enable: true
    - watch:
      - pkg: supervisord-packages
      - file: watchdog-script
      - file: supervisord-config
