# For kubernetes.remove-node, on the node that leaves. The API server hands its clients over while its etcd still runs.

{% from 'control-plane.jinja' import is_master %}

stopped-daemons:
  service.dead:
    - enable: false
    - names:
      - kubelet
      - kube-proxy
      {%- if is_master %}
      - kube-node-labels
      - kube-controller-manager
      - kube-scheduler
      - kube-apiserver
      {%- endif %}

# A drain leaves static pods and those of DaemonSets, and they outlive kubelet.
stopped-containers:
  cmd.run:
    # containerd may delete a killed task first, which ctr takes for a failure.
    - name: ctr -n k8s.io tasks list -q | xargs -r ctr -n k8s.io tasks delete --force; test -z "$(ctr -n k8s.io tasks list -q)"
    - onlyif: ctr -n k8s.io tasks list -q | grep -q .
    - require:
      - service: stopped-daemons
