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
