# Calico as the pod network, in place of the cni bundle's, from its own release manifest.

{% import 'body.jinja' as body %}
{% from 'kube-addons/macros.jinja' import needed %}
{% set bin_dir = 'containerd:config:plugins:io.containerd.grpc.v1.cri:cni:bin_dir' %}
{% if pillar.cni.enabled or salt['pillar.get'](bin_dir) != '/opt/cni/bin' %}
  {{ raise('calico needs cni:enabled to be false, and ' ~ bin_dir ~ ' to be /opt/cni/bin') }}
{% endif %}

include:
  - kube-apiserver

calico-endpoint-manifest:
  {{ body.manifest('calico-endpoint', 'calico/endpoint.yaml.jinja') }}

calico-endpoint-applied:
  {{ body.applied('calico-endpoint') }}

calico:
  kubernetes.applied:
    - source: {{ needed('calico:manifest')|json }}
    - source_hash: {{ ('sha256=' ~ needed('calico:sha256'))|json }}
    - require:
      - kubernetes: calico-endpoint-applied

calico-pool-manifest:
  {{ body.manifest('calico-pool', 'calico/pool.yaml.jinja') }}

calico-pool-applied:
  {{ body.applied('calico-pool', require=['calico']) }}
