# Images for control-plane nodes that can reach no registry.

{% from 'image-archives/body.jinja' import image_archive %}

include:
  - kubelet

{% for name in pillar.image_archives.master|sort %}
{{ ('master-images-' ~ name)|json }}:
  {{ image_archive('master', name) }}
{% endfor %}
