# What every node needs before it can run containers.

# Ahead of any package, after which a dry run could not tell whether a folder is still missing.
kubernetes-folders:
  file.directory:
    - name: /etc/kubernetes/manifests
    - mode: '0755'
    - makedirs: true

base-packages:
  pkg.installed:
    - pkgs: {{ pillar.base.packages|json }}

{% for module in pillar.base.kernel_modules %}
{{ ('kmod-' ~ module)|json }}:
  kmod.present:
    - name: {{ module|json }}
    - persist: true
    - require:
      - pkg: base-packages
{% endfor %}

{% for name, value in pillar.base.sysctl|dictsort if value is not none %}
{{ ('sysctl-' ~ name)|json }}:
  sysctl.present:
    - name: {{ name|json }}
    - value: {{ value|json }}
    - config: /etc/sysctl.d/90-kubernetes.conf
{% endfor %}
