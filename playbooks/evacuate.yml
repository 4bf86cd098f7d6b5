---
- name: Plan the moves off a node
  hosts: "{{ lookup('steady.proxmox.fleet', 'selected', 'evacuate') }}"
  gather_facts: false
  serial: 1  # the first host that an import's `when` does not skip plans for all hosts
  strategy: linear
  tasks:
    - name: Plan the inventory
      steady.proxmox.fleet_plan:
        playbook: evacuate
      delegate_to: localhost
      vars: {ansible_connection: local, ansible_become: false}

    - name: End the play, as one host has planned for all
      ansible.builtin.meta: end_play

- name: Change the guests
  ansible.builtin.import_playbook: plays/change.yml

- name: Check what is still on the node
  hosts: "{{ lookup('steady.proxmox.fleet', 'surveying_host') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: List the node's guests  # noqa: run-once[task]
      steady.proxmox.fleet_survey:
      run_once: true
      delegate_to: localhost
      vars: {ansible_connection: local, ansible_become: false}

- name: Report
  ansible.builtin.import_playbook: plays/report.yml
