---
requires_ansible: ">=2.15.0"

action_groups:
  all:
    - vm_clone
    - ct_clone
    - vm_create
    - ct_create
    - vm_config
    - ct_config
    - vm_disks
    - ct_disks
    - guest_placement
    - guest_state
    - guest_plan
    - guest_info
  # Private: the role passes its options under this group, so that defaults for `all` stay in force.
  role:
    - metadata:
        extend_group: [all]

plugin_routing:
  action:
    vm_clone:
      redirect: steady.proxmox.in_controller
    ct_clone:
      redirect: steady.proxmox.in_controller
    vm_create:
      redirect: steady.proxmox.in_controller
    ct_create:
      redirect: steady.proxmox.in_controller
    vm_config:
      redirect: steady.proxmox.in_controller
    ct_config:
      redirect: steady.proxmox.in_controller
    vm_disks:
      redirect: steady.proxmox.in_controller
    ct_disks:
      redirect: steady.proxmox.in_controller
    guest_placement:
      redirect: steady.proxmox.in_controller
    guest_state:
      redirect: steady.proxmox.in_controller
    guest_plan:
      redirect: steady.proxmox.in_controller
    guest_info:
      redirect: steady.proxmox.in_controller
