# In a file of its own, because one that reads a secret shows no diffs.

{% import 'body.jinja' as body %}

include:
  - kube-apiserver
  - kube-client-tools

hcloud-manifest:
  {{ body.manifest('hcloud', 'kube-addons/hcloud.yaml.jinja') }}

hcloud-applied:
  {{ body.applied('hcloud') }}

{% if pillar.hcloud.token %}
hcloud-token-manifest:
  {{ body.manifest('hcloud-token', 'kube-addons/hcloud-token.yaml.jinja', secret=true) }}

hcloud-token-applied:
  {{ body.applied('hcloud-token') }}
{% else %}
hcloud-token:
  test.fail_without_changes:
    - comment: Set hcloud:token in the pillar. No node takes pods until the cloud controller manager has it.
    - unless: kubectl --kubeconfig /etc/kubernetes/admin.kubeconfig --namespace kube-system get secret hcloud
    - require:
      - file: kubectl-binary
      - kubernetes: hcloud-applied
{% endif %}
