# Google's Ingress controller, which makes HTTP load balancers as the service account of the machine that it runs on.

{% import 'body.jinja' as body %}

include:
  - kube-apiserver

l7-gcp-manifest:
  {{ body.manifest('l7-gcp', 'l7-gcp/l7-gcp.yaml.jinja') }}

l7-gcp-applied:
  {{ body.applied('l7-gcp') }}
