---
- name: Compare guests with their declarations
  hosts: "{{ lookup('steady.proxmox.fleet', 'to_apply') }}"
  gather_facts: false
  strategy: linear  # no other knows run_once
  tasks:
    - name: Plan the inventory  # noqa: run-once[task]
      steady.proxmox.fleet_apply:
      run_once: true
      delegate_to: localhost
      vars:
        ansible_connection: local
        ansible_become: false
      register: guest_fleet

    - name: Leave each guest's plan in guest_result  # noqa: run-once[task]
      ansible.builtin.include_vars: vars/result.yml
      run_once: true

    # The rest is for an import whose `when` is false for the first host, as that has skipped the tasks above.
    - name: End the planning
      ansible.builtin.meta: end_play

    - name: Plan the inventory, from another host
      steady.proxmox.fleet_apply:
      delegate_to: localhost
      vars:
        ansible_connection: local
        ansible_become: false
      register: guest_fleet

    - name: Leave the plan in guest_result
      ansible.builtin.include_vars: vars/result.yml

- name: Change the guests that differ
  hosts: "{{ lookup('steady.proxmox.fleet', 'due') }}"
  gather_facts: false
  serial: "{{ lookup('steady.proxmox.fleet', 'serial') }}"
  max_fail_percentage: "{{ lookup('steady.proxmox.fleet', 'max_fail_percentage') }}"
  tasks:
    - name: Carry out each guest's plan
      ansible.builtin.import_role:
        name: steady.proxmox.guest
        tasks_from: from_fleet.yml
        rolespec_validate: false  # a task for each host, and the plan has checked all the same
      vars:
        guest_from_fleet: true
