# Settings of the kmaster service. Each is a flag of `kmaster serve`; see kmaster-serve(1).
# After a change, run: systemctl restart kmaster
#
# This file is not for other commands. They take the credentials in /var/lib/kmaster/admin.yaml.

# The master's state and keys. Another folder must belong to the user kmaster,
# and needs a ReadWritePaths= line in `systemctl edit kmaster`.
data-dir: /var/lib/kmaster

# Where to listen. Without this, only this machine can connect, at 127.0.0.1:4515.
#listen: 0.0.0.0:4515

# The address at which nodes, users and other masters reach this one.
#advertise: master.example.com:4515

# To join a cluster, set both before the first start. The token is from `kmaster token create --for master`.
#join: [master1.example.com:4515, master2.example.com:4515]
#token: TOKEN

# Where to serve /metrics and /healthz, over plain HTTP. Without this, they are off.
#metrics-listen: 127.0.0.1:4516

# The values below are the defaults.

# How long a node may be silent in mid-job before it is interrupted.
#lost-after: 30s

# How long the certificates of masters, nodes and users are good for. They are renewed in their last third.
#certificate-life: 2160h

# How much history to keep. Give every master of a cluster the same.
#keep-days: 30
#keep-jobs: 10000
#keep-results: 500000
#keep-revisions: 10
#keep-grace: 10m

# debug, info, warn or error; text or json.
#log-level: info
#log-format: text
