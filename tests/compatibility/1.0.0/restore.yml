guest_vmid: 130
guest_clone: null  # if a group sets it
guest_restore:
  backup: latest   # or a backup's volume id
  storage: local-lvm
guest_config: {cores: 4}
guest_state: started
