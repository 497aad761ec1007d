# What `kmaster nodes remove` runs before the masters forget a node. Its steps apply the files in kubernetes/removal.
# Only other nodes decide anything. The node itself may be dead, or refuse.

{% set node = pillar.node %}
{% set is_master = 'master' in node.roles %}
{% if 'master' in node.last_of %}
  {{ raise(node.id ~ ' is the last control-plane node, and the cluster would end with it. Add another first, or pass --force') }}
{% endif %}

{#- The body of a step on one of the control-plane nodes that stay, or on all of them. #}
{% macro on_control_plane(sls, all=false) -%}
  salt.state:
    - tgt: {{ ('role:master and not L@' ~ node.id)|json }}
    {%- if all %}
    - expect_minions: false  # on_fleet_change reaches one that is offline when it returns
    {%- else %}
    - subset: 1
    {%- endif %}
    - sls: {{ sls }}
    - pillar: {leaving_node: {{ {'id': node.id, 'enrolment': node.enrolment}|json }}}
    - failhard: true
{%- endmacro %}

{#- The body of a step on the node itself, which cannot hold the removal up. #}
{% macro on_node(sls) -%}
  salt.state:
    - tgt: {{ ('L@' ~ node.id)|json }}
    - sls: {{ sls }}
    - fail_minions: [{{ node.id|json }}]
    - timeout: 10
{%- endmacro %}

{% if is_master %}
# A dry run, so that a loss of quorum is refused before anything has changed.
check-control-plane:
  {{ on_control_plane('kubernetes.removal.member') }}
    - test: true
{% endif %}

drain:
  {{ on_control_plane('kubernetes.removal.drain') }}

{% if node.online %}
stop-daemons:
  {{ on_node('kubernetes.removal.stop') }}
{% endif %}

{% if is_master %}
leave-etcd:
  {{ on_control_plane('kubernetes.removal.member') }}
{% endif %}

revoke-certificates:
  {{ on_control_plane('kube-apiserver.authorization', all=true) }}

delete-node:
  {{ on_control_plane('kubernetes.removal.objects') }}

{% if node.online %}
delete-keys:
  {{ on_node('kubernetes.removal.keys') }}
{% endif %}
