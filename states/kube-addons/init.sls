# What runs inside every cluster: DNS and, on Hetzner, the cloud controller manager.

{% from 'kube-addons/macros.jinja' import addon %}

include:
  - kube-apiserver
  {%- if grains.get('cloud') == 'hetzner' %}
  - .hcloud
  {%- endif %}

{{ addon('coredns', 'kube-addons/coredns.yaml.jinja') }}

{{ addon('dns-autoscaler', 'kube-addons/dns-autoscaler.yaml.jinja') }}
