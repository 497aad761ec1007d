# Registry mirrors. containerd tries them in order, then the registry itself, and reads these files at every pull.

{% from 'docker/mirrors.jinja' import folder, key %}
{% if not folder %}
  {{ raise('registry mirrors need a folder in ' ~ key) }}
{% endif %}

include:
  - docker.containerd

{% for registry, mirrors in pillar.registry_proxy.mirrors|dictsort %}
{{ ('mirror-' ~ registry)|json }}:
  {%- if mirrors %}
  file.managed:
    - mode: '0644'
    - makedirs: true
    - contents:
      {%- for mirror in mirrors %}
      - {{ ('[host.' ~ mirror|json ~ ']')|json }}
      - '  capabilities = ["pull", "resolve"]'
      {%- endfor %}
  {%- else %}
  file.absent:
  {%- endif %}
    - name: {{ [folder, registry, 'hosts.toml']|join('/')|json }}
    - require_in:
      - service: containerd
{% endfor %}
