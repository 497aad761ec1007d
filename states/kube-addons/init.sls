# What runs inside every cluster: DNS and, on Hetzner, the cloud controller manager.

{% import 'body.jinja' as body %}

include:
  - kube-apiserver
  {%- if grains.get('cloud') == 'hetzner' %}
  - .hcloud
  {%- endif %}

coredns-manifest:
  {{ body.manifest('coredns', 'kube-addons/coredns.yaml.jinja') }}

coredns-applied:
  {{ body.applied('coredns') }}

dns-autoscaler-manifest:
  {{ body.manifest('dns-autoscaler', 'kube-addons/dns-autoscaler.yaml.jinja') }}

dns-autoscaler-applied:
  {{ body.applied('dns-autoscaler') }}
