---
- name: Plan the changes to guests
  hosts: "{{ lookup('steady.proxmox.fleet', 'selected', 'plan') }}"
  gather_facts: false
  serial: 1  # the first host that an import's `when` does not skip plans for all hosts
  strategy: linear
  check_mode: true
  tasks:
    - name: Plan the inventory
      steady.proxmox.fleet_plan:
        playbook: plan
      delegate_to: localhost
      vars: {ansible_connection: local, ansible_become: false}

    - name: End the play, as one host has planned for all
      ansible.builtin.meta: end_play

- name: Report
  ansible.builtin.import_playbook: plays/report.yml
