# What every node needs before it can run containers.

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

kubernetes-folder:
  file.directory:
    - name: /etc/kubernetes
    - mode: '0755'
