# Snapshots of this node's etcd member, on a timer.

{% from 'etcd/settings.jinja' import client_url %}
{% set snapshots = pillar.etcd.snapshots %}

include:
  - etcd

{% if snapshots.enabled %}
{% if snapshots.every_hours is not integer or not 1 <= snapshots.every_hours <= 24 %}
  {{ raise('etcd:snapshots:every_hours must be a whole number from 1 to 24') }}
{% endif %}

etcd-snapshot-folder:
  file.directory:
    - name: {{ snapshots.folder|json }}
    - user: root
    - group: root
    - mode: '0700'
    - order: 1

etcd-snapshot-unit:
  file.managed:
    - name: /etc/systemd/system/etcd-snapshot.service
    - contents: |
        [Unit]
        Description=Snapshot of etcd
        After=etcd.service

        [Service]
        Type=oneshot
        # With a data folder of its own, it neither waits for an apply nor holds one up.
        RuntimeDirectory=etcd-snapshot
        RuntimeDirectoryMode=0700
        ExecStart=kminion call --data-dir /run/etcd-snapshot --id {{ grains.id|json }} state.single etcd.snapshot \
          {{ ('name=' ~ snapshots.folder)|json|replace('%', '%%')|replace('$', '$$') }} label=timer keep={{ snapshots.keep|json }} endpoint={{ client_url }}
    - mode: '0600'

etcd-snapshot-timer-unit:
  file.managed:
    - name: /etc/systemd/system/etcd-snapshot.timer
    - contents: |
        [Unit]
        Description=Snapshots of etcd

        [Timer]
        OnCalendar={{ range(0, 24, snapshots.every_hours)|join(',') }}:00 UTC
        # So that the members do not all read their databases at once.
        RandomizedDelaySec=10min
        FixedRandomDelay=true
        Persistent=true

        [Install]
        WantedBy=timers.target
    - mode: '0600'

etcd-snapshot-timer:
  service.running:
    - name: etcd-snapshot.timer
    - enable: true
    - require:
      - file: etcd-snapshot-unit
      - etcd: etcd-snapshot-is-recent
    - watch:
      - file: etcd-snapshot-timer-unit

# If the timer fails, `kmaster drift` shows this state, and an apply takes the snapshot or says why it cannot.
etcd-snapshot-is-recent:
  etcd.snapshot:
    - name: {{ snapshots.folder|json }}
    - label: timer
    - keep: {{ snapshots.keep|json }}
    - max_age: {{ (snapshots.every_hours + 1) * 3600 }}
    - endpoint: {{ client_url|json }}
    - require:
      - file: etcd-snapshot-folder
      - etcd: etcd-member
{% else %}
etcd-snapshot-timer:
  service.dead:
    - name: etcd-snapshot.timer
    - enable: false
{% endif %}
