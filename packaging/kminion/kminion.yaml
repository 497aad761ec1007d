# Settings of the kminion service. Each is a flag of `kminion run`; see kminion-run(1).
# Set master and token, then run: systemctl enable --now kminion

# One master or several. The others are learned from it.
#master: [master.example.com:4515]

# From `kmaster token create`. It is needed once, to enrol.
#token: TOKEN

# The node's name, which is fixed at enrolment. Without this, it is the host's.
#id: worker-1

# A YAML or JSON file of extra grains, read again for each job.
#grains: /etc/kminion/grains.yaml

# The values below are the defaults.

# The node's key, journal and cache. Never copy it into an image.
#data-dir: /var/lib/kminion

# What to do when the node departs from its last successful apply: off, report or repair.
#drift: report

# The time between full checks, which find the drift that causes no event.
#drift-interval: 30m

# The time between refreshes of what the node publishes in the mine.
#mine-interval: 1h

# The program that runs a tree's own Python. If it has Salt, Salt's modules fill kminion's gaps.
#python: python3

# debug, info, warn or error; text or json.
#log-level: info
#log-format: text
