# The pod network: a bridge on each node, and routes to the other nodes' pods.

{% from 'cni/ranges.jinja' import capacity, pod_range %}

include:
  - base

{% if pillar.cni.enabled %}
{% if grains.kmaster.number >= capacity %}
  {{ raise('kubernetes:pod_cidr has no range left for node number ' ~ grains.kmaster.number) }}
{% endif %}

cni-config:
  file.serialize:
    - name: /etc/cni/net.d/50-kmaster.conflist
    - serializer: json
    - mode: '0644'
    - makedirs: true
    - dataset:
        cniVersion: 1.0.0
        name: kmaster
        plugins:
          - type: bridge
            bridge: cni0
            mtu: {{ pillar.cni.mtu|json }}
            isDefaultGateway: true
            hairpinMode: true
            ipam: {type: host-local, subnet: {{ pod_range(grains.kmaster) }}, dataDir: /run/cni/networks}
          - {type: portmap, capabilities: {portMappings: true}}

cni-routes-script:
  file.managed:
    - name: /usr/local/sbin/cni-routes
    - source: salt://cni/cni-routes.sh.jinja
    - template: jinja
    - mode: '0755'

cni-routes-unit:
  file.managed:
    - name: /etc/systemd/system/cni-routes.service
    - source: salt://cni/cni-routes.service
    - mode: '0644'

cni-routes:
  service.running:
    - enable: true
    - reload: true
    - require:
      - sls: base
    - watch:
      - file: cni-routes-script
      - file: cni-routes-unit
{% else %}
no-cni:
  service.dead:
    - name: cni-routes
    - enable: false
    - order: 1
  file.absent:
    - name: /etc/cni/net.d/50-kmaster.conflist
    - order: 1
{% endif %}
