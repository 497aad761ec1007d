package docker

// The settings of a container are both a state's arguments and the API's fields. The tag compare marks those that the
// daemon fills in if they are not given (filled), and those whose values stay out of reports (private).

type config struct {
	Cmd             commandLine `arg:"command,cmd" compare:"private" doc:"The command, as a list or a line of words."`
	Entrypoint      commandLine `arg:"entrypoint" compare:"private" doc:"The program that gets the command."`
	Env             environment `arg:"environment,env" compare:"private" doc:"Variables, as a mapping or a list of NAME=value. Reports name them, and show no value."`
	Labels          mapping     `arg:"labels,label" compare:"private" doc:"Labels, as a mapping or a list."`
	Hostname        string      `arg:"hostname" compare:"filled" doc:"Its host name."`
	Domainname      string      `arg:"domainname" doc:"Its domain."`
	User            string      `arg:"user" doc:"The user that the command runs as."`
	WorkingDir      string      `arg:"working_dir,workdir" doc:"The command's folder."`
	ExposedPorts    portSet     `arg:"ports,expose" doc:"Ports to expose, such as 80, 53/udp or 8000-8009."`
	Volumes         pathSet     `arg:"volumes,volume" doc:"Paths that get an anonymous volume."`
	Tty             bool        `arg:"tty" doc:"Give it a terminal."`
	OpenStdin       bool        `arg:"stdin_open,interactive" doc:"Keep its standard input open."`
	StopSignal      string      `arg:"stop_signal" json:",omitempty" doc:"The signal that stops it."`
	StopTimeout     *int        `arg:"stop_timeout" json:",omitempty" compare:"filled" doc:"Seconds between that signal and SIGKILL."`
	Healthcheck     healthCheck `arg:"healthcheck" json:",omitzero" compare:"private" doc:"A mapping of test, retries, and in nanoseconds interval, timeout and start_period."`
	NetworkDisabled bool        `arg:"network_disabled" doc:"Give it no network."`
	MacAddress      string      `arg:"mac_address" json:",omitempty" compare:"filled" doc:"Its MAC address."`
}

type hostConfig struct {
	AutoRemove      bool          `arg:"auto_remove,rm" doc:"Remove it when it ends."`
	Binds           bindList      `arg:"binds" doc:"Mounts, each as HOST:CONTAINER[:OPTIONS]."`
	VolumesFrom     wordList      `arg:"volumes_from" doc:"Containers whose volumes it gets."`
	VolumeDriver    string        `arg:"volume_driver" doc:"The driver of its volumes."`
	Tmpfs           mapping       `arg:"tmpfs" doc:"A mapping from paths to the options of a tmpfs."`
	ReadonlyRootfs  bool          `arg:"read_only" doc:"Mount its root read-only."`
	StorageOpt      mapping       `arg:"storage_opt" doc:"Options for the storage driver."`
	Devices         deviceList    `arg:"devices" doc:"Devices, each as HOST[:CONTAINER[:PERMISSIONS]]."`
	PortBindings    portBindings  `arg:"port_bindings,publish" doc:"Ports to publish, each as [[ADDRESS:]HOST:]CONTAINER[/udp]."`
	PublishAllPorts bool          `arg:"publish_all_ports,publish_all" doc:"Publish every exposed port."`
	NetworkMode     string        `arg:"network_mode" doc:"bridge, host, none, container:NAME or a network."`
	Links           linkList      `arg:"links" doc:"Links, each as CONTAINER:ALIAS."`
	ExtraHosts      hostList      `arg:"extra_hosts" doc:"Lines for /etc/hosts, each as NAME:ADDRESS."`
	DNS             wordList      `arg:"dns" json:"Dns" doc:"Name servers."`
	DNSOptions      wordList      `arg:"dns_opt,dns_option" json:"DnsOptions" doc:"Options for the resolver."`
	DNSSearch       wordList      `arg:"dns_search" json:"DnsSearch" doc:"Domains to search."`
	RestartPolicy   restartPolicy `arg:"restart_policy,restart" doc:"no, always, unless-stopped or on-failure[:COUNT]."`
	Init            *bool         `arg:"init" json:",omitempty" doc:"Run an init as its first process."`
	Privileged      bool          `arg:"privileged" doc:"Give it all of root's powers."`
	CapAdd          wordList      `arg:"cap_add" doc:"Capabilities to add."`
	CapDrop         wordList      `arg:"cap_drop" doc:"Capabilities to drop."`
	GroupAdd        wordList      `arg:"group_add" doc:"Further groups of its user."`
	SecurityOpt     wordList      `arg:"security_opt,security_opts" compare:"filled" doc:"Options for SELinux, AppArmor and seccomp."`
	IpcMode         string        `arg:"ipc_mode,ipc" compare:"filled" doc:"Its IPC namespace."`
	PidMode         string        `arg:"pid_mode" doc:"Its PID namespace."`
	UTSMode         string        `arg:"uts_mode" doc:"Its UTS namespace."`
	UsernsMode      string        `arg:"userns_mode,user_ns_mode" doc:"Its user namespace."`
	CgroupnsMode    string        `arg:"cgroupns" compare:"filled" doc:"Its cgroup namespace."`
	CgroupParent    string        `arg:"cgroup_parent" doc:"The cgroup above its own."`
	Runtime         string        `arg:"runtime" compare:"filled" doc:"The OCI runtime."`
	Sysctls         mapping       `arg:"sysctls,sysctl" doc:"Kernel parameters."`
	Ulimits         ulimitList    `arg:"ulimits,ulimit" compare:"filled" doc:"Limits, each as NAME=SOFT[:HARD]."`
	LogConfig       logConfig     `arg:"log_config" compare:"filled,private" doc:"A mapping of Type and Config."`
	ShmSize         byteSize      `arg:"shm_size" compare:"filled" doc:"The size of /dev/shm."`
	Memory          byteSize      `arg:"mem_limit,memory" doc:"The limit of its memory, such as 512M."`
	MemorySwap      byteSize      `arg:"memswap_limit,memory_swap" compare:"filled" doc:"The limit of memory and swap together, or -1."`

	MemoryReservation    byteSize    `arg:"mem_reservation" doc:"The soft limit of its memory."`
	MemorySwappiness     *int        `arg:"mem_swappiness" compare:"filled" doc:"From 0 to 100."`
	OomKillDisable       bool        `arg:"oom_kill_disable" json:",omitempty" doc:"Spare it when memory runs out."`
	OomScoreAdj          int         `arg:"oom_score_adj" doc:"From -1000 to 1000."`
	PidsLimit            int         `arg:"pids_limit" json:",omitempty" doc:"The most processes that it may have."`
	CPUShares            int         `arg:"cpu_shares" json:"CpuShares" doc:"Its weight among containers."`
	CPUPeriod            int         `arg:"cpu_period" json:"CpuPeriod" doc:"The scheduler's period, in microseconds."`
	CPUQuota             int         `arg:"cpu_quota" json:"CpuQuota" doc:"Its microseconds in each period."`
	NanoCPUs             int         `arg:"nano_cpus" json:"NanoCpus" doc:"Its share, in billionths of a CPU."`
	CpusetCpus           string      `arg:"cpuset_cpus,cpuset" doc:"The CPUs that it may use."`
	CpusetMems           string      `arg:"cpuset_mems" doc:"The memory nodes that it may use."`
	BlkioWeight          int         `arg:"blkio_weight" doc:"Its weight for disks, from 10 to 1000."`
	BlkioWeightDevice    weightList  `arg:"blkio_weight_device" doc:"Weights, each as DEVICE:WEIGHT."`
	BlkioDeviceReadBps   deviceRates `arg:"device_read_bps" doc:"Limits, each as DEVICE:BYTES."`
	BlkioDeviceWriteBps  deviceRates `arg:"device_write_bps" doc:"Limits, each as DEVICE:BYTES."`
	BlkioDeviceReadIOps  deviceRates `arg:"device_read_iops" doc:"Limits, each as DEVICE:COUNT."`
	BlkioDeviceWriteIOps deviceRates `arg:"device_write_iops" doc:"Limits, each as DEVICE:COUNT."`
}

// settings is all that only a new container can change, apart from its image.
type settings struct {
	config
	hostConfig
}
