- name: Undo the upgrade
  steady.proxmox.guest_rollback:
    name: web1
    snapshot: golden
    force_stop: true
