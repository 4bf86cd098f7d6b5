# host_vars/files1.yml
guest_clone: {source: debian-12, full: true}
guest_disks: {scsi0: {size: 32G}}
guest_config: {boot: [scsi0], onboot: true, net0: {tag: 10}}
guest_state: started
