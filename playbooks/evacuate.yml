---
- name: Plan the moves off a node
  hosts: "{{ lookup('steady.proxmox.fleet', 'selected') }}"
  gather_facts: false
  strategy: linear  # no other knows run_once
  tasks:
    - name: Plan the inventory  # noqa: run-once[task]
      steady.proxmox.fleet_evacuate:
      run_once: true
      delegate_to: localhost
      vars:
        ansible_connection: local
        ansible_become: false
      register: guest_fleet

    # The rest is for an import whose `when` is false for the first host, as that has skipped the tasks above.
    - name: End the planning
      ansible.builtin.meta: end_play

    - name: Plan the inventory, from another host
      steady.proxmox.fleet_evacuate:
      delegate_to: localhost
      vars:
        ansible_connection: local
        ansible_become: false
      register: guest_fleet

- name: Move the guests that can go
  hosts: "{{ lookup('steady.proxmox.fleet', 'due') }}"
  gather_facts: false
  serial: "{{ lookup('steady.proxmox.fleet', 'serial') }}"
  tasks:
    - name: Migrate the guest
      steady.proxmox.evacuee:
      delegate_to: localhost
      vars:
        ansible_connection: local
        ansible_become: false
      register: guest_step_move
      ignore_errors: true  # a batch that fails would end the run without its report; the last play fails the host

- name: See what is still on the node
  hosts: "{{ lookup('steady.proxmox.fleet', 'selected') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: List the node's guests  # noqa: run-once[task]
      steady.proxmox.fleet_evacuated:
      run_once: true
      delegate_to: localhost
      vars:
        ansible_connection: local
        ansible_become: false
      register: guest_fleet

    - name: Leave each guest's outcome in guest_result  # noqa: run-once[task]
      ansible.builtin.include_vars: vars/result.yml
      run_once: true

    # The rest is for an import whose `when` is false for the first host, as that has skipped the tasks above.
    - name: End the planning
      ansible.builtin.meta: end_play

    - name: List the node's guests, from another host
      steady.proxmox.fleet_evacuated:
      delegate_to: localhost
      vars:
        ansible_connection: local
        ansible_become: false
      register: guest_fleet

    - name: Leave the plan in guest_result
      ansible.builtin.include_vars: vars/result.yml

- name: Name the guests that have not moved
  hosts: "{{ lookup('steady.proxmox.fleet', 'due') }}"
  gather_facts: false
  tasks:
    - name: Fail the guests that were refused or have failed
      steady.proxmox.planned:
      register: guest_result

    - name: Fail the guests that are still on the node
      steady.proxmox.complaints:
