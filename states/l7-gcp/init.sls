# Google's Ingress controller, which makes HTTP load balancers as the service account of the machine that it runs on.

{% from 'kube-addons/macros.jinja' import addon %}

include:
  - kube-apiserver

{{ addon('l7-gcp', 'l7-gcp/l7-gcp.yaml.jinja') }}
