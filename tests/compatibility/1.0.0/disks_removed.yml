guest_disks:
  scsi1: detached  # kept as unusedN
  scsi2: absent    # destroyed
