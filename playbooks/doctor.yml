---
- name: Check the set-up
  hosts: "{{ lookup('steady.proxmox.fleet', 'selected') }}"
  gather_facts: false
  strategy: linear  # no other knows run_once
  check_mode: true
  tasks:
    - name: Check the addresses, the login and its privileges  # noqa: run-once[task]
      steady.proxmox.fleet_doctor:
      run_once: true
      delegate_to: localhost
      vars:
        ansible_connection: local
        ansible_become: false
