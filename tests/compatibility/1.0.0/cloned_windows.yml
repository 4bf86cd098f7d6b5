guest_clone: {source: windows-11, full: true}
guest_disks:
  scsi0: {size: 100G}
guest_config: {cores: 4, memory: 8G}
guest_state: started
