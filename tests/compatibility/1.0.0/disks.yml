guest_clone: {source: debian-12, full: true}
guest_disks:
  scsi0: {size: 32G, discard: true}                    # the template's disk, grown
  scsi1: {size: 100G, storage: shared, format: qcow2}  # a new one
  scsi2: {import_from: local:import/cloud.qcow2, storage: local-lvm, size: 8G}
  sata0: {iso: local:iso/install.iso}
  cloudinit: {storage: shared}
