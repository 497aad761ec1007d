# Calico as the pod network, in place of the cni bundle's, from its own release manifest.

{% from 'kube-addons/macros.jinja' import addon, needed %}
{% set bin_dir = 'containerd:config:plugins:io.containerd.grpc.v1.cri:cni:bin_dir' %}
{% if pillar.cni.enabled or salt['pillar.get'](bin_dir) != '/opt/cni/bin' %}
  {{ raise('calico needs cni:enabled to be false, and ' ~ bin_dir ~ ' to be /opt/cni/bin') }}
{% endif %}

include:
  - kube-apiserver

{{ addon('calico-endpoint', 'calico/endpoint.yaml.jinja') }}

calico:
  kubernetes.applied:
    - source: {{ needed('calico:manifest')|json }}
    - source_hash: {{ ('sha256=' ~ needed('calico:sha256'))|json }}
    - require:
      - kubernetes: calico-endpoint-applied

{{ addon('calico-pool', 'calico/pool.yaml.jinja', require=['calico']) }}
