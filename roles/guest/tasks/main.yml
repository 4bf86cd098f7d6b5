---
# Every task here costs a process for each host, skipped or not, so a converged guest meets only these two.
# Options go in by module_defaults, under a group of the role's own: that leaves the play's defaults in force
# for whatever the role's variables do not give.
- name: Plan the guest
  steady.proxmox.guest_plan:
  module_defaults:
    group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', 'guest_plan') }}"
  delegate_to: localhost
  vars:
    ansible_connection: local
    ansible_become: false
    guest_own_address: "{{ hostvars[inventory_hostname].ansible_host | default(inventory_hostname) }}"
  register: guest_result

- name: Carry out the plan
  ansible.builtin.include_tasks: "{{ 'refuse.yml' if lookup('steady.proxmox.role_rivals') else 'converge.yml' }}"
  when: guest_result.work.chain | default([]) | length > 0 or lookup('steady.proxmox.role_rivals') | length > 0
