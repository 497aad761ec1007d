# Docker, and the containerd that it shares with kubelet.

include:
  - base

containerd-config:
  file.managed:
    - name: /etc/containerd/config.toml
    - source: salt://docker/containerd.toml.jinja
    - template: jinja
    - mode: '0644'
    - makedirs: true

docker-config:
  file.serialize:
    - name: /etc/docker/daemon.json
    - serializer: json
    - dataset: {{ pillar.docker.config|json }}
    - mode: '0644'
    - makedirs: true

# Debian starts both daemons as it installs them, so their settings come first. So does base: a dockerd that
# finds ip_forward off makes the FORWARD chain drop the traffic between pods.
docker-packages:
  pkg.installed:
    - pkgs: {{ pillar.docker.packages|json }}
    - require:
      - sls: base
      - file: containerd-config
      - file: docker-config

containerd:
  service.running:
    - enable: true
    - watch:
      - pkg: docker-packages
      - file: containerd-config

docker:
  service.running:
    - enable: true
    - require:
      - service: containerd
    - watch:
      - pkg: docker-packages
      - file: docker-config
