# Grows and shrinks the cloud's node groups. Their machines join with the user data of `kmaster cloud-init`.

{% from 'kube-addons/macros.jinja' import addon %}
{% if not pillar.cluster_autoscaler.flags.get('nodes') and not pillar.cluster_autoscaler.flags.get('node-group-auto-discovery') %}
  {{ raise('set nodes or node-group-auto-discovery in cluster_autoscaler:flags') }}
{% endif %}

include:
  - kube-apiserver

{{ addon('cluster-autoscaler-env', 'cluster-autoscaler/env.yaml.jinja', secret=true) }}

{{ addon('cluster-autoscaler', 'cluster-autoscaler/cluster-autoscaler.yaml.jinja', require=['cluster-autoscaler-env-applied']) }}
