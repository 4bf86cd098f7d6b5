---
- name: Compare guests with their declarations
  hosts: "{{ lookup('steady.proxmox.fleet', 'selected', 'drift') }}"
  gather_facts: false
  serial: 1  # the first host that an import's `when` does not skip plans for all hosts
  strategy: linear
  check_mode: true
  tasks:
    - name: Plan the inventory
      steady.proxmox.fleet_plan:
        playbook: drift
      delegate_to: localhost
      vars: {ansible_connection: local, ansible_become: false}

    - name: End the play, as one host has planned for all
      ansible.builtin.meta: end_play

- name: Report
  ansible.builtin.import_playbook: plays/report.yml
