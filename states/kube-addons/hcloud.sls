# In a file of its own, because one that reads a secret shows no diffs.

{% from 'kube-addons/macros.jinja' import addon %}

include:
  - kube-apiserver
  - kube-client-tools

{{ addon('hcloud', 'kube-addons/hcloud.yaml.jinja') }}

{% if pillar.hcloud.token %}
{{ addon('hcloud-token', 'kube-addons/hcloud-token.yaml.jinja', secret=true) }}
{% else %}
hcloud-token:
  test.fail_without_changes:
    - comment: Set hcloud:token in the pillar. No node takes pods until the cloud controller manager has it.
    - unless: kubectl --kubeconfig /etc/kubernetes/admin.kubeconfig --namespace kube-system get secret hcloud
    - require:
      - file: kubectl-binary
      - kubernetes: hcloud-applied
{% endif %}
