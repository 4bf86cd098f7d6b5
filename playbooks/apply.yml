---
- name: Bring guests to their declared state
  hosts: "{{ guest_hosts | default('proxmox_guests', true) }}"
  gather_facts: false
  roles:
    - steady.proxmox.guest
