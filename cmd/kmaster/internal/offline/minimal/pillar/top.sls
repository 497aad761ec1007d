# Which nodes get which files of pillar/.
base:
  '*': [site]
