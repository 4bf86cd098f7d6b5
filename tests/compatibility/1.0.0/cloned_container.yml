guest_type: ct
guest_clone: {source: debian-12-ct, full: true}
guest_disks:
  rootfs: {size: 8G}
  mp0: {size: 20G, storage: local-lvm, mp: /srv/data, backup: true}
guest_config:
  memory: 512M
  features: {nesting: true}
  net0: {ip: 192.0.2.53/24, gw: 192.0.2.1}
guest_state: started
