---
- name: Compare guests with their declarations
  hosts: "{{ lookup('steady.proxmox.fleet', 'selected', 'apply') }}"
  gather_facts: false
  serial: 1  # the first host that an import's `when` does not skip plans for all hosts
  strategy: linear
  tasks:
    - name: Plan the inventory
      steady.proxmox.fleet_plan:
        playbook: apply
      delegate_to: localhost
      vars: {ansible_connection: local, ansible_become: false}

    - name: End the play, as one host has planned for all
      ansible.builtin.meta: end_play

- name: Change the guests
  ansible.builtin.import_playbook: plays/change.yml

- name: Report
  ansible.builtin.import_playbook: plays/report.yml
