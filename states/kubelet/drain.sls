# Drains the node before a change that its pods cannot run through, and uncordons it once it is healthy.
# Without another worker the pods have nowhere to go, so they stay while kubelet restarts.

{% from 'control-plane.jinja' import has_api %}
{% from 'kubernetes/drain.jinja' import drained, has_other_worker, uncordoned %}
{% from 'kubelet/settings.jinja' import config %}
{% set containerd = pillar.containerd.config %}

# containerd loses track of its pods when one of these changes. Any other restart of it leaves them running.
kubelet-runtime-settings:
  file.serialize:
    - name: /etc/kubernetes/runtime-settings.yaml
    - dataset:
        cgroup_driver: {{ config.cgroupDriver|json }}
        root: {{ containerd.get('root')|json }}
        state: {{ containerd.get('state')|json }}
        snapshotter: {{ salt['pillar.get']('containerd:config:plugins:io.containerd.grpc.v1.cri:containerd:snapshotter', none)|json }}
    - mode: '0600'
    - require:
      - file: kubernetes-folders
    - require_in:
      - file: containerd-config
      - file: kubelet-config

{% if has_api and pillar.kubernetes.drain.enabled and has_other_worker %}
# A kubelet that does not run, as in a first install, could not end any pod.
drain-for-kubelet:
  {{ drained() }}
    - onlyif: systemctl is-active --quiet kubelet
    - prereq:
      - file: kubelet-binary

drain-for-runtime:
  {{ drained() }}
    - onlyif: [systemctl is-active --quiet kubelet, test -e /etc/kubernetes/runtime-settings.yaml]
    - prereq:
      - file: kubelet-runtime-settings
{% endif %}

{% if has_api %}
uncordon:
  {{ uncordoned() }}
    - require:
      - service: kubelet
      {%- if pillar.checks.enabled %}
      - check: kube*
      {%- endif %}
{% endif %}
