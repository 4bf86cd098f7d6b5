---
guest_type: ct
guest_create: {ostemplate: "local:vztmpl/debian-12.tar.gz"}
guest_disks:
  rootfs: {size: 4G, storage: local-lvm}
guest_config:
  memory: 1G
  net0: {name: eth0, ip: 192.0.2.48-192.0.2.55/24, gw: 192.0.2.1}
guest_firewall:
  rules+: [{type: in, action: ACCEPT, proto: tcp, dport: 6379, source: 192.0.2.128/26}]
