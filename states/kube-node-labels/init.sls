# Role labels and podCIDR on Nodes, from the inventory. A kubelet may not give itself a role.
# Nodes are patched once they have registered: one that was made ahead would not get its kubelet's taints.

{% import 'body.jinja' as body %}

include:
  - base

kube-node-labels-inventory:
  file.managed:
    - name: /etc/kubernetes/nodes
    - source: salt://kube-node-labels/nodes.jinja
    - template: jinja
    - mode: '0600'
    - require:
      - file: kubernetes-folders

kube-node-labels-script:
  file.managed:
    - name: /usr/local/sbin/kube-node-labels
    - source: salt://kube-node-labels/kube-node-labels.sh
    - mode: '0755'

kube-node-labels-unit:
  {{ body.unit('kube-node-labels') }}

kube-node-labels:
  service.running:
    - enable: true
    - reload: true
    - watch:
      - file: kube-node-labels-inventory
      - file: kube-node-labels-script
      - file: kube-node-labels-unit
