# kube-proxy's flags: those that it heeds beside --config, and for the others their fields in that file, by type.

heeded: [boot-id-file, hostname-override, log-flush-frequency, log-json-info-buffer-size, log-json-split-stream,
         log-text-info-buffer-size, log-text-split-stream, logging-format, machine-id-file, master, v, vmodule]

text:
  bind-address: bindAddress
  cluster-cidr: clusterCIDR
  config-sync-period: configSyncPeriod
  conntrack-tcp-timeout-close-wait: conntrack:tcpCloseWaitTimeout
  conntrack-tcp-timeout-established: conntrack:tcpEstablishedTimeout
  conntrack-udp-timeout: conntrack:udpTimeout
  conntrack-udp-timeout-stream: conntrack:udpStreamTimeout
  detect-local-mode: detectLocalMode
  healthz-bind-address: healthzBindAddress
  iptables-min-sync-period: iptables:minSyncPeriod
  iptables-sync-period: iptables:syncPeriod
  ipvs-min-sync-period: ipvs:minSyncPeriod
  ipvs-scheduler: ipvs:scheduler
  ipvs-sync-period: ipvs:syncPeriod
  ipvs-tcp-timeout: ipvs:tcpTimeout
  ipvs-tcpfin-timeout: ipvs:tcpFinTimeout
  ipvs-udp-timeout: ipvs:udpTimeout
  kube-api-content-type: clientConnection:contentType
  kubeconfig: clientConnection:kubeconfig
  metrics-bind-address: metricsBindAddress
  pod-bridge-interface: detectLocal:bridgeInterface
  pod-interface-name-prefix: detectLocal:interfaceNamePrefix
  proxy-mode: mode
  show-hidden-metrics-for-version: showHiddenMetricsForVersion

typed:  # numbers and booleans
  bind-address-hard-fail: bindAddressHardFail
  conntrack-max-per-core: conntrack:maxPerCore
  conntrack-min: conntrack:min
  conntrack-tcp-be-liberal: conntrack:tcpBeLiberal
  iptables-localhost-nodeports: iptables:localhostNodePorts
  iptables-masquerade-bit: iptables:masqueradeBit
  ipvs-strict-arp: ipvs:strictARP
  kube-api-burst: clientConnection:burst
  kube-api-qps: clientConnection:qps
  masquerade-all: iptables:masqueradeAll
  oom-score-adj: oomScoreAdj
  profiling: enableProfiling

lists:
  ipvs-exclude-cidrs: ipvs:excludeCIDRs
  nodeport-addresses: nodePortAddresses
