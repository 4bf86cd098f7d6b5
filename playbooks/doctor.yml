---
- name: Check the set-up
  hosts: "{{ lookup('steady.proxmox.fleet', 'selected', 'doctor') }}"
  gather_facts: false
  serial: 1  # the first host that an import's `when` does not skip plans for all hosts
  strategy: linear
  check_mode: true
  tasks:
    - name: Check the addresses, the login and its privileges
      steady.proxmox.fleet_plan:
        playbook: doctor
      delegate_to: localhost
      vars: {ansible_connection: local, ansible_become: false}

    - name: End the play, as one host has planned for all
      ansible.builtin.meta: end_play

- name: Report
  ansible.builtin.import_playbook: plays/report.yml
