# Default requests and limits for containers that state none.

{% import 'body.jinja' as body %}

include:
  - kube-apiserver

limit-ranges-manifest:
  {{ body.manifest('limit-ranges', 'kube-admission-controls/limit-ranges.yaml.jinja') }}

limit-ranges-applied:
  {{ body.applied('limit-ranges') }}
