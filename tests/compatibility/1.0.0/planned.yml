proxmox_guests:
  hosts:
    web: {guest_config: {cores: 4}, guest_restart: if_pending}
    old: {guest_state: absent}
    box: {guest_type: ct, guest_config: {memory: 1024}}
    new: {guest_vmid: 110, guest_clone: {source: debian-12}, guest_config: {onboot: true}, guest_state: started}
