# host_vars/files1.yml
guest_vmid: 120           # optional
guest_node: pve1          # where a new guest is made
guest_clone:              # read only while the guest does not exist
  source: debian-12       # a name or vmid
  full: true
guest_disks:
  scsi0: {size: 32G, discard: true}
  scsi1: {size: 500G, storage: shared, backup: false}
guest_config:
  boot: [scsi0, net0]
  onboot: true
  cores: 2
  memory: 16G
  net0: {bridge: vmbr0, tag: 10}
  ipconfig0: {ip: 192.0.2.20/24, gw: 192.0.2.1}
  tags: [infra, storage]
guest_state: started      # without it, the power is left alone
