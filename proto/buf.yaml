version: v2
lint:
  use: [STANDARD]
  # Calls between masters share their messages.
  ignore_only:
    RPC_REQUEST_RESPONSE_UNIQUE: [kmaster/store]
    RPC_REQUEST_STANDARD_NAME: [kmaster/store]
    RPC_RESPONSE_STANDARD_NAME: [kmaster/store]
breaking:
  use: [PACKAGE]
