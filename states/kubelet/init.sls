# kubelet, on containerd. It joins the API server once the pillar gives it credentials.

{% from 'macros.jinja' import binary, flags_variable, kubeconfig %}
{% set credentials = pillar.kubelet.credentials %}

{% load_yaml as defaults %}
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: {{ pillar.kubernetes.cgroup_driver|json }}
staticPodPath: /etc/kubernetes/manifests
{% if credentials %}
authentication:
  anonymous: {enabled: false}
  x509: {clientCAFile: {{ pillar.kubernetes.ca_file|json }}}
{% else %}
# No API server can vouch for a caller, so kubelet's own API stays shut.
enableServer: false
authentication:
  anonymous: {enabled: false}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
{% endif %}
{% endload %}

{% set flags = {'kubeconfig': '/etc/kubernetes/kubelet.kubeconfig'} if credentials else {} %}

include:
  - base
  - docker

{{ binary('kubelet') }}

{{ kubeconfig('kubelet', credentials) }}

kubelet-config:
  file.serialize:
    - name: /etc/kubernetes/kubelet.yaml
    - serializer: yaml
    - dataset: {{ salt['pillar.get']('kubelet:config', defaults, merge=true)|json }}
    - mode: '0644'
    - require:
      - file: kubernetes-folders

kubelet-flags:
  file.managed:
    - name: /etc/kubernetes/kubelet
    - contents: {{ flags_variable('KUBELET_ARGS', salt['pillar.get']('kubelet:flags', flags, merge=true))|json }}
    - mode: '0644'
    - require:
      - file: kubernetes-folders

kubelet-unit:
  file.managed:
    - name: /etc/systemd/system/kubelet.service
    - source: salt://kubelet/kubelet.service
    - mode: '0644'

kubelet:
  service.running:
    - enable: true
    - require:
      - service: containerd
    - watch:
      - file: kubelet-binary
      - file: kubelet-kubeconfig
      - file: kubelet-config
      - file: kubelet-flags
      - file: kubelet-unit
