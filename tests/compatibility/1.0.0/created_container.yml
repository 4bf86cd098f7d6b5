guest_type: ct
guest_node: pve1
guest_create:
  ostemplate: local:vztmpl/debian-12.tar.gz
  storage: local-lvm
  size: 4G
guest_config:
  net0: {bridge: vmbr0, ip: dhcp}
guest_state: started
