# kubelet, on containerd.

{% from 'cluster.jinja' import address, provider %}
{% from 'control-plane.jinja' import api_server, has_api %}
{% from 'macros.jinja' import binary, certificate, daemon, kubeconfig %}
{% if not salt['network.ip_in_subnet'](pillar.kubernetes.dns_ip, pillar.kubernetes.service_cidr) %}
  {{ raise('kubernetes:dns_ip must lie in kubernetes:service_cidr') }}
{% endif %}

{% load_yaml as config %}
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: {{ pillar.kubernetes.cgroup_driver|json }}
staticPodPath: /etc/kubernetes/manifests
clusterDNS: [{{ pillar.kubernetes.dns_ip|json }}]
clusterDomain: {{ pillar.kubernetes.dns_domain|json }}
resolvConf: /run/kubelet-resolv.conf
tlsCertFile: /etc/kubernetes/pki/kubelet.crt
tlsPrivateKeyFile: /etc/kubernetes/pki/kubelet.key
authentication:
  anonymous: {enabled: false}
  x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}
{% endload %}
{% set config = salt['pillar.get']('kubelet:config', config, merge=true) %}

{% load_yaml as flags %}
config: /etc/kubernetes/kubelet.yaml
kubeconfig: /etc/kubernetes/kubelet.kubeconfig
hostname-override: {{ grains.id|json }}
node-ip: {{ address|json }}
cloud-provider: {{ 'external' if provider.external_cloud_provider else 'null' }}
{% if 'node' not in grains.get('roles', []) %}
register-with-taints: node-role.kubernetes.io/control-plane=:NoSchedule
{% endif %}
{% endload %}

include:
  - base
  - docker.containerd

{{ binary('kubelet') }}

{{ certificate('kubelet') }}

{{ kubeconfig('kubelet') }}

kubelet-config:
  file.serialize:
    - name: /etc/kubernetes/kubelet.yaml
    - dataset: {{ config|json }}
    - mode: '0644'
    - require:
      - file: kubernetes-folders

{{ daemon('kubelet', dict(flags, **pillar.kubelet.flags), require=['containerd'],
    watch=['kubelet-certificate', 'kubelet-kubeconfig', 'kubelet-config']) }}

{% if pillar.checks.enabled %}
{% set healthz_port = pillar.kubelet.flags.get('healthz-port', config.get('healthzPort', 10248)) %}
{% if healthz_port|int %}
# kubelet serves this only once it has reached its runtime.
kubelet-healthy:
  check.http:
    - name: http://127.0.0.1:{{ healthz_port|int }}/healthz
    - timeout: {{ pillar.checks.timeout|json }}
    - require:
      - check: kubelet-stays-up
{% endif %}

{% if has_api %}
check-kubelet-script:
  file.managed:
    - name: /usr/local/sbin/check-kubelet
    - source: salt://kubelet/check-kubelet.sh
    - mode: '0755'

# In a first apply, the control plane may still be installing.
kubelet-finds-api:
  check.http:
    - name: {{ (api_server.rstrip('/') ~ '/readyz')|json }}
    - ca_bundle: /etc/kubernetes/pki/ca.crt
    - cert: /etc/kubernetes/pki/kubelet.crt
    - key: /etc/kubernetes/pki/kubelet.key
    - timeout: {{ pillar.checks.api_timeout|json }}
    - require:
      - check: kubelet-stays-up

kubelet-reports:
  check.command:
    - name: {{ ['/usr/local/sbin/check-kubelet', api_server, grains.id]|map('quote')|join(' ')|json }}
    - timeout: {{ pillar.checks.timeout|json }}
    - require:
      - file: check-kubelet-script
      - check: kubelet-finds-api
{% endif %}
{% endif %}
