version: v2
lint:
  use: [STANDARD]
  # Calls between masters share their messages, and so do those that a master joins to each other.
  ignore_only:
    RPC_REQUEST_RESPONSE_UNIQUE: [kmaster/store, kmaster/v1/copy.proto]
    RPC_REQUEST_STANDARD_NAME: [kmaster/store, kmaster/v1/copy.proto]
    RPC_RESPONSE_STANDARD_NAME: [kmaster/store, kmaster/v1/copy.proto]
breaking:
  use: [PACKAGE]
