---
# The role in a play of your own: a plan, and then one named task for each stage that has work.
- name: Bring each guest to its declaration
  hosts: proxmox_guests
  gather_facts: false
  roles:
    - steady.proxmox.guest
