# Your settings. Any key of defaults.sls can be overridden here.
kubernetes:
  # A control-plane node's address, or a name for it. The API servers' certificates will include it.
  api_server: https://127.0.0.1:6443
