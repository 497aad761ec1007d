# Default requests and limits for containers that state none.

{% from 'kube-addons/macros.jinja' import addon %}

include:
  - kube-apiserver

{{ addon('limit-ranges', 'kube-admission-controls/limit-ranges.yaml.jinja') }}
