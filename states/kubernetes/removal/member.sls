# For kubernetes.remove-node, on a control-plane node that stays.

{% from 'control-plane.jinja' import masters %}
{% set id = pillar.leaving_node.id %}
{% set host = (pillar.kubernetes.api_server|regex_match('https://\[?([^/\[\]]+?)\]?(?::\d+)?/?$'))[0] %}

{% if id in masters and host in [id] + masters[id].addresses and (masters|length <= 2 or pillar.kubernetes.load_balanced) %}
leaving-api-server:
  test.fail_without_changes:
    - comment: {{ ('Workers would look for the API at ' ~ id ~ '. First point kubernetes:api_server elsewhere, and apply')|json }}
    - failhard: true
{% endif %}

leaving-etcd-member:
  etcd.member_absent:
    - name: {{ id|json }}
