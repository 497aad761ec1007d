# For kubernetes.remove-node, on a control-plane node that stays.

leaving-node-rights:
  kubernetes.absent:
    - name: {{ ('kmaster:admin:' ~ pillar.leaving_node.id)|json }}
    - kind: ClusterRoleBinding
    - api_version: rbac.authorization.k8s.io/v1

leaving-node:
  kubernetes.absent:
    - name: {{ pillar.leaving_node.id|json }}
    - kind: Node
