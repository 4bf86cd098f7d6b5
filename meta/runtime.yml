---
requires_ansible: ">=2.15.0"

action_groups:
  all:
    - vm_clone
    - ct_clone
    - vm_create
    - ct_create
    - guest_restore
    - vm_config
    - ct_config
    - vm_disks
    - ct_disks
    - guest_placement
    - guest_rebuild
    - guest_backup
    - guest_backup_jobs
    - guest_replication
    - guest_firewall
    - guest_ha
    - guest_state
    - guest_snapshots
    - guest_rollback
    - guest
    - guest_plan
    - guest_info
    - cluster

# Without these, ansible-core 2.15 applies no module_defaults to a task whose action is templated.
plugin_routing:
  modules:
    vm_clone:
      action_plugin: steady.proxmox.vm_clone
    ct_clone:
      action_plugin: steady.proxmox.ct_clone
    vm_create:
      action_plugin: steady.proxmox.vm_create
    ct_create:
      action_plugin: steady.proxmox.ct_create
    guest_restore:
      action_plugin: steady.proxmox.guest_restore
    vm_config:
      action_plugin: steady.proxmox.vm_config
    ct_config:
      action_plugin: steady.proxmox.ct_config
    vm_disks:
      action_plugin: steady.proxmox.vm_disks
    ct_disks:
      action_plugin: steady.proxmox.ct_disks
    guest_placement:
      action_plugin: steady.proxmox.guest_placement
    guest_rebuild:
      action_plugin: steady.proxmox.guest_rebuild
    guest_backup:
      action_plugin: steady.proxmox.guest_backup
    guest_backup_jobs:
      action_plugin: steady.proxmox.guest_backup_jobs
    guest_replication:
      action_plugin: steady.proxmox.guest_replication
    guest_firewall:
      action_plugin: steady.proxmox.guest_firewall
    guest_ha:
      action_plugin: steady.proxmox.guest_ha
    guest_state:
      action_plugin: steady.proxmox.guest_state
    guest_snapshots:
      action_plugin: steady.proxmox.guest_snapshots
    guest_rollback:
      action_plugin: steady.proxmox.guest_rollback
    guest:
      action_plugin: steady.proxmox.guest
    guest_plan:
      action_plugin: steady.proxmox.guest_plan
    guest_info:
      action_plugin: steady.proxmox.guest_info
    cluster:
      action_plugin: steady.proxmox.cluster
