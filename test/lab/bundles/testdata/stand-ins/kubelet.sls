include: [docker.containerd]
kubelet:
  service.running:
    - name: dbus
