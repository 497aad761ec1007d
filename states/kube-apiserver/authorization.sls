# Who may do what, after refusing the certificates of removed nodes and of kubernetes:revoked_users.
# The API server reads this file again by itself, so a change needs no restart.

{% from 'control-plane.jinja' import local_api %}
{% from 'kube-apiserver/revoked.jinja' import conditions, probe, refusal %}

{% set authorizers = [] %}
{#- Kubernetes has no list of revoked certificates, and no authorizer that only refuses. But a webhook whose condition
    ends in an error is never called, and its failurePolicy decides. The error is the lookup of a missing key. #}
{% for condition in conditions %}
  {% do authorizers.append({'type': 'Webhook', 'name': 'revoked-' ~ loop.index, 'webhook': {
      'matchConditions': [{'expression': "(%s) ? {'': true}[%s] : false"|format(condition, refusal|json)}],
      'failurePolicy': 'Deny', 'timeout': '1s',
      'subjectAccessReviewVersion': 'v1', 'matchConditionSubjectAccessReviewVersion': 'v1',
      'connectionInfo': {'type': 'KubeConfigFile', 'kubeConfigFile': '/etc/kubernetes/revoked.kubeconfig'}}}) %}
{% endfor %}
{% do authorizers.extend([{'type': 'Node', 'name': 'node'}, {'type': 'RBAC', 'name': 'rbac'}]) %}
{% for name, webhook in pillar.kube_apiserver.authorization_webhooks.items() %}
  {% do authorizers.append({'type': 'Webhook', 'name': name, 'webhook': webhook}) %}
{% endfor %}

kube-apiserver-revoked-kubeconfig:
  file.serialize:
    - name: /etc/kubernetes/revoked.kubeconfig
    - mode: '0600'
    - makedirs: true
    - dataset:
        apiVersion: v1
        kind: Config
        clusters: [{name: none, cluster: {server: 'https://127.0.0.1:0'}}]
        contexts: [{name: none, context: {cluster: none}}]
        current-context: none

kube-apiserver-authorization:
  file.serialize:
    - name: /etc/kubernetes/authorization.yaml
    - mode: '0600'
    - dataset:
        apiVersion: apiserver.config.k8s.io/{{ 'v1' if pillar.kubernetes.version.split('.')[1]|int >= 32 else 'v1beta1' }}
        kind: AuthorizationConfiguration
        authorizers: {{ authorizers|json }}
    - require:
      - file: kube-apiserver-revoked-kubeconfig

{% if conditions %}
# An API server that does not like the new file keeps the old one, and only logs that.
kube-apiserver-refuses-revoked:
  check.command:
    - name: >-
        curl -sm5 --noproxy 127.0.0.1 --cacert /etc/kubernetes/pki/ca.crt
        --cert /etc/kubernetes/pki/admin.crt --key /etc/kubernetes/pki/admin.key {{ local_api }}{{ probe }}
        | grep -q {{ refusal|quote }}
    - timeout: 90  # it looks at the file at least once a minute
    - onlyif: systemctl is-active --quiet kube-apiserver
    - order: last
    - require:
      - file: kube-apiserver-authorization
{% endif %}
