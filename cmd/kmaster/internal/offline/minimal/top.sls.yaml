# Which nodes get which files of states/. A target may also be 'role:web' or 'db*'.
base:
  '*': [common]
