# Each state has an ID, a function and arguments; `kmaster doc file.managed` lists those.
common-packages:
  pkg.installed:
    - pkgs: {{ pillar.packages|json }}

motd:
  file.managed:
    - name: /etc/motd
    - contents: {{ ('This is ' ~ grains.id ~ '. ' ~ pillar.greeting)|json }}
    - mode: '0644'
