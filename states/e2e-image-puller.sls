# Images that are pulled ahead of the pods that use them, through the mirrors if there are any.

{% from 'docker/mirrors.jinja' import folder %}

include:
  - docker.containerd

{% for image in pillar.image_puller.images %}
{{ ('pull-' ~ image)|json }}:
  cmd.run:
    - name: {{ ('ctr --namespace k8s.io images pull --hosts-dir ' ~ folder|quote ~ ' ' ~ image|quote ~ ' >/dev/null')|json }}
    - unless: {{ ('ctr --namespace k8s.io images list --quiet | grep -qxF -- ' ~ image|quote)|json }}
    - require:
      - service: containerd
{% endfor %}
