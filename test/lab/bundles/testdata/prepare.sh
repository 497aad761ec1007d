# Makes up for what a lab node lacks; docs/lab.md gives the reasons.
cd /etc/systemd/system
mkdir -p chrony.service.d
printf '[Unit]\nConditionCapability=\n[Service]\nExecStart=\nExecStart=!/usr/sbin/chronyd -x\n' >chrony.service.d/lab.conf
printf '[Service]\nExecStart=ip route replace 10.96.0.0/16 dev eth0\n[Install]\nWantedBy=multi-user.target\n' >lab-route.service
systemctl -q enable --now lab-route
echo 'nameserver 10.77.0.1' >/etc/resolv.conf
