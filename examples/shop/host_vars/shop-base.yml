---
guest_node: pve1
guest_create: {}
guest_disks:
  scsi0:
    import_from: local:import/debian-12.qcow2
    url: https://images.example.com/debian-12.qcow2
    checksum: sha256:cae66afe3057e4eb553d161dd813fb8e53fc3493d0b0804fdc40214a589247de
    storage: shared
    size: 8G
  cloudinit: {}
guest_config:
  boot: [scsi0]
  ostype: l26
  scsihw: virtio-scsi-single
  memory: 2G
  agent: true
  serial0: socket
  net0: {bridge: vmbr0}
guest_state: template
