# Your settings, which states read as pillar.NAME.
packages: [curl]
greeting: It is managed by kmaster.
