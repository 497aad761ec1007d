# Your settings. Any key of defaults.sls can be overridden here.
kubernetes:
  api_server: https://127.0.0.1:6443
