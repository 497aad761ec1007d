# Restarts what holds objects from before the restore. A kubelet that the snapshot lacks also registers only as it starts.

restored-clients:
  cmd.run:
    - names:
      {%- for unit in ['kubelet', 'kube-proxy'] %}
      - systemctl restart {{ unit }}:
        - onlyif: systemctl is-active --quiet {{ unit }}
      {%- endfor %}
