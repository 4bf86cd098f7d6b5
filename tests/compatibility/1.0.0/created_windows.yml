guest_node: pve1
guest_create: {}
guest_disks:
  scsi0: {size: 64G, storage: local-lvm, discard: true}
  efidisk0: {storage: local-lvm, efitype: 4m, pre-enrolled-keys: true}
  tpmstate0: {storage: local-lvm}
  ide0: {iso: local:iso/windows-11.iso}
  ide2: {iso: local:iso/virtio-win.iso}
guest_config:
  ostype: win11
  machine: q35
  bios: ovmf
  cpu: x86-64-v2-AES
  cores: 4
  memory: 8G
  scsihw: virtio-scsi-single
  agent: true
  net0: {bridge: vmbr0}
guest_state: started
