# kmaster run kubernetes.reboot: drains and reboots the nodes that need it, one at a time and the control plane first.
#
#   --set all=true         every node, needed or not
#   --set target=EXPR      only these nodes
#   --set skip_drain=true  leave the pods where they are

{% set given = {} %}
{% for name in ['all', 'skip_drain'] if pillar.get(name) %}
  {% if pillar[name] != true %}{{ raise(name ~ ' must be true or false') }}{% endif %}
  {% do given.update({name: true}) %}
{% endfor %}

reboot:
  salt.state:
    - tgt: {{ ('( role:master or role:node ) and ( ' ~ pillar.get('target', '*') ~ ' )')|json }}
    - sls: kubernetes.tasks.reboot
    - batch: 1
    - pillar: {{ ({'reboot': given} if given else {})|json }}
