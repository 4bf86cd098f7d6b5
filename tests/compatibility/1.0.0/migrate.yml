guest_node: pve2
guest_migrate: true
guest_disks:
  scsi0: {storage: fast2}  # now on fast1, which only pve1 has
