# The clients that kubelet and CSI drivers need to mount network storage.

storage-clients:
  pkg.installed:
    - pkgs: {{ pillar.e2e.packages|json }}
