# host_vars/files1.yml
guest_type: vm            # or ct; default vm
guest_name: files1        # default: the inventory host name
guest_vmid: 120           # optional
guest_node: pve1          # where a new guest is made; enforced only with guest_migrate: true
guest_clone:              # or guest_create; read only while the guest does not exist
  source: debian-12       # a name or vmid
  full: true
  storage: local-lvm
guest_disks:
  scsi0: {size: 32G, discard: true}
  scsi1: {size: 500G, storage: shared, backup: false}
  cloudinit: {}
guest_config:
  boot: [scsi0, net0]
  onboot: true
  cores: 2
  memory: 16G
  net0: {bridge: vmbr0, tag: 10}
  ipconfig0: {ip: 192.0.2.20/24, gw: 192.0.2.1}
  tags: [infra, storage]
guest_state: started      # default present: power is left alone
