---
- name: Find the guests to destroy
  hosts: localhost:all  # the first is named for this play's tasks, and --limit may leave localhost out
  gather_facts: false
  strategy: linear
  tasks:
    - name: See whether a guest is named that has left the inventory  # noqa: run-once[task]
      steady.proxmox.stray_guest:
      run_once: true
      register: guest_stray

    # In proxmox_guests, so that it gets that group's connection. It stays there, so it must never mean another guest.
    - name: Give it a host for this run
      ansible.builtin.add_host:
        name: "{{ item }}"
        groups: [proxmox_guests, proxmox_strays]
        guest_vmid: "{{ guest_vmid }}"
        guest_state: absent
      loop: "{{ guest_stray.names }}"
      changed_when: false

- name: Plan the end of guests
  hosts: "{{ lookup('steady.proxmox.fleet', 'to_destroy') }}"
  gather_facts: false
  strategy: linear  # no other knows run_once
  diff: true
  vars:
    guest_state: absent
  tasks:
    - name: Plan the inventory  # noqa: run-once[task]
      steady.proxmox.fleet_destroy:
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
      steady.proxmox.fleet_destroy:
      delegate_to: localhost
      vars:
        ansible_connection: local
        ansible_become: false
      register: guest_fleet

    - name: Leave the plan in guest_result
      ansible.builtin.include_vars: vars/result.yml

- name: Destroy guests and their volumes
  hosts: "{{ lookup('steady.proxmox.fleet', 'due') }}"
  gather_facts: false
  serial: "{{ lookup('steady.proxmox.fleet', 'serial') }}"
  max_fail_percentage: "{{ lookup('steady.proxmox.fleet', 'max_fail_percentage') }}"
  diff: true
  vars:
    guest_state: absent
  tasks:
    - name: Carry out each guest's plan
      ansible.builtin.import_role:
        name: steady.proxmox.guest
        tasks_from: from_fleet.yml
        rolespec_validate: false  # a task for each host, and the plan has checked all the same
      vars:
        guest_from_fleet: true
