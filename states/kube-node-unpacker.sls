# Images for workers that can reach no registry.

{% from 'image-archives/body.jinja' import image_archive %}

include:
  - kubelet

{% for name in pillar.image_archives.node|sort %}
{{ ('node-images-' ~ name)|json }}:
  {{ image_archive('node', name) }}
{% endfor %}
