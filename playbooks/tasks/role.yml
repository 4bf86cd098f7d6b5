---
- name: Apply the declaration
  ansible.builtin.import_role:
    name: steady.proxmox.guest
    rolespec_validate: false  # a task for each host, and guest_plan checks all the same
