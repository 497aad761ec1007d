# Images for workers that can reach no registry.

{% from 'image-archives/macros.jinja' import image_archives %}

{{ image_archives('node') }}
