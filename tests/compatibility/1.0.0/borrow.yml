guest_clone: {source: debian-12}
guest_disks:
  scsi1: {borrow: "local-lvm:vm-9999-data", backup: false}
