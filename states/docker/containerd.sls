# containerd, which Docker and kubelet share.

{% import 'body.jinja' as body %}

include:
  - base

containerd-is-new-enough:
  {{ body.new_enough('containerd', pillar.containerd) }}

containerd-config:
  file.managed:
    - name: /etc/containerd/config.toml
    - source: salt://docker/containerd.toml.jinja
    - template: jinja
    - mode: '0644'
    - makedirs: true

# Debian starts a daemon as it installs it, so its settings come first.
containerd-packages:
  pkg.installed:
    - pkgs: {{ pillar.containerd.packages|json }}
    - require:
      - sls: base
      - file: containerd-config

containerd:
  service.running:
    - enable: true
    - watch:
      - pkg: containerd-packages
      - file: containerd-config
