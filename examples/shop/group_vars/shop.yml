---
guest_node: [pve1, pve2]  # a new guest goes where the most memory is free
guest_state: started
guest_backup_jobs: [shop-nightly]

guest_config__20_shop:
  onboot: true
  net0: {bridge: vmbr0, firewall: true}

guest_firewall__20_shop:
  enable: true
  rules:  # each tier appends its own
    - {type: group, action: shop-admin}

guest_cluster__20_shop:
  firewall:
    enable: true
    ipsets:
      management: [127.0.0.1, 192.0.2.0/28]  # who may reach Proxmox itself; the lab is on 127.0.0.1
      shop-admins: [192.0.2.0/28]
    groups:
      shop-admin:
        rules: [{type: in, action: ACCEPT, macro: SSH, source: +shop-admins}]
  backup_jobs:
    shop-nightly: {schedule: "02:00", storage: local, prune-backups: {keep-daily: 7}}
