# Refuses a kubernetes:version that this node cannot go to, ahead of any change.

{% from 'cluster.jinja' import address_of %}
{% from 'control-plane.jinja' import api_port, api_server, is_master, masters %}
{% set api_servers = {} %}
{% for id, node in masters|dictsort if id != grains.id and address_of(node) %}
  {% do api_servers.update({id: 'https://' ~ address_of(node) ~ ':' ~ api_port}) %}
{% endfor %}

{% if pillar.kubernetes.check_version %}
kubernetes-version:
  kubernetes.compatible:
    - version: {{ pillar.kubernetes.version|string|json }}
    - program: /usr/local/bin/{{ 'kube-apiserver' if is_master else 'kubelet' }}
    - control_plane: {{ is_master }}
    - kubeconfig: /etc/kubernetes/{{ 'admin' if is_master else 'kubelet' }}.kubeconfig
    - ca: kubernetes
    - api_servers: {{ api_servers|json }}
    {%- if pillar.kubernetes.load_balanced and not is_master %}
    - load_balancer: {{ api_server|json }}
    {%- endif %}
    - order: first
    - failhard: true
{% endif %}
