---
- name: Pay Ansible's price for one task on each host
  hosts: proxmox_guests
  gather_facts: false
  tasks:
    - name: Do next to nothing
      ansible.builtin.debug:
        msg: nothing
