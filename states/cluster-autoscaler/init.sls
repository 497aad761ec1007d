# Grows and shrinks the cloud's node groups. Their machines join with the user data of `kmaster cloud-init`.

{% import 'body.jinja' as body %}
{% if not pillar.cluster_autoscaler.flags.get('nodes') and not pillar.cluster_autoscaler.flags.get('node-group-auto-discovery') %}
  {{ raise('set nodes or node-group-auto-discovery in cluster_autoscaler:flags') }}
{% endif %}

include:
  - kube-apiserver

cluster-autoscaler-env-manifest:
  {{ body.manifest('cluster-autoscaler-env', 'cluster-autoscaler/env.yaml.jinja', secret=true) }}

cluster-autoscaler-env-applied:
  {{ body.applied('cluster-autoscaler-env') }}

cluster-autoscaler-manifest:
  {{ body.manifest('cluster-autoscaler', 'cluster-autoscaler/cluster-autoscaler.yaml.jinja') }}

cluster-autoscaler-applied:
  {{ body.applied('cluster-autoscaler', require=['cluster-autoscaler-env-applied']) }}
