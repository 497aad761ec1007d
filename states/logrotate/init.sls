# Rotation for log files. The other bundles' services log to the journal, which limits itself.

logrotate-rules:
  file.managed:
    - name: /etc/logrotate.d/kubernetes
    - source: salt://logrotate/rules.jinja
    - template: jinja
    - mode: '0644'
    - makedirs: true

logrotate-packages:
  pkg.installed:
    - pkgs: {{ pillar.logrotate.packages|json }}

logrotate.timer:
  service.running:
    - enable: true
    - watch:
      - pkg: logrotate-packages
