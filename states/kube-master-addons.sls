# Images for control-plane nodes that can reach no registry.

{% from 'image-archives/macros.jinja' import image_archives %}

{{ image_archives('master') }}
