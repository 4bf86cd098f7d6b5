# inventory/hosts.yml
proxmox_guests:
  hosts:
    web1:
      guest_clone: {source: debian-12, full: true}
      guest_disks:
        scsi0: {size: 20G}
      guest_config:
        boot: [scsi0]
        onboot: true
      guest_state: started
