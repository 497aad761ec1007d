# Deletes what is left in the cluster of nodes that were only forgotten, or that a restored snapshot has brought back.

{% set enrolled = salt['mine.get']('*', 'kmaster.node') %}
{% set nodes, bindings = {}, {} %}
{% for id, enrolments in salt['mine.get']('*', 'kmaster.removed')|dictsort if id not in enrolled %}
  {% do nodes.update({id: enrolments[-1].removed}) %}
  {% for removed in enrolments if 'master' in removed.roles %}
    {% do bindings.update({'kmaster:admin:' ~ id: enrolments[-1].removed}) %}
  {% endfor %}
{% endfor %}

# These come last, and so after admin-rights. They cannot require it, since on_fleet_change applies this file alone.
removed-nodes-rights:
  kubernetes.absent:
    - kind: ClusterRoleBinding
    - api_version: rbac.authorization.k8s.io/v1
    - objects: {{ bindings|json }}
    - order: last

removed-nodes:
  kubernetes.absent:
    - kind: Node
    - objects: {{ nodes|json }}
    - order: last
