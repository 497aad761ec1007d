# Docker, on the containerd that kubelet uses too.

include:
  - base
  - .containerd

docker-config:
  file.serialize:
    - name: /etc/docker/daemon.json
    - serializer: json
    - dataset: {{ pillar.docker.config|json }}
    - mode: '0644'
    - makedirs: true

# After base: a dockerd that finds ip_forward off makes the FORWARD chain drop the traffic between pods.
docker-packages:
  pkg.installed:
    - pkgs: {{ pillar.docker.packages|json }}
    - require:
      - sls: base
      - service: containerd
      - file: docker-config

docker:
  service.running:
    - enable: true
    - watch:
      - pkg: docker-packages
      - file: docker-config
