---
- name: Plan the changes to guests
  hosts: "{{ lookup('steady.proxmox.fleet', 'selected') }}"
  gather_facts: false
  strategy: linear  # no other knows run_once
  check_mode: true
  tasks:
    - name: Plan the inventory  # noqa: run-once[task]
      steady.proxmox.fleet_plan:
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
      steady.proxmox.fleet_plan:
      delegate_to: localhost
      vars:
        ansible_connection: local
        ansible_become: false
      register: guest_fleet

    - name: Leave the plan in guest_result
      ansible.builtin.include_vars: vars/result.yml

- name: Name the guests that differ
  hosts: "{{ lookup('steady.proxmox.fleet', 'due') }}"
  gather_facts: false
  tasks:
    - name: Mark the guest as to be changed, or as refused
      steady.proxmox.planned:
      register: guest_result
