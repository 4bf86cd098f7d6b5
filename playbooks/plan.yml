---
- name: Plan the changes to guests
  hosts: "{{ lookup('steady.proxmox.fleet', 'selected', 'plan') }}"
  gather_facts: false
  serial: 1  # the first host that an import's `when` lets through plans for all
  strategy: linear
  check_mode: true
  tasks:
    - name: Plan the inventory
      steady.proxmox.fleet_plan:
        playbook: plan
      delegate_to: localhost
      vars: {ansible_connection: local, ansible_become: false}

    - name: End the planning
      ansible.builtin.meta: end_play

- name: Report
  ansible.builtin.import_playbook: plays/report.yml
