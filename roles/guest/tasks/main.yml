---
# Options go in by module_defaults, under a group of the role's own: that leaves the play's defaults in force
# for whatever the role's variables do not give.
- name: Work on the controller
  delegate_to: localhost
  vars:
    ansible_connection: local
    ansible_become: false
  block:
    - name: Plan the guest
      steady.proxmox.guest_plan:
      module_defaults:
        group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', 'guest_plan') }}"
      register: guest_result

- name: Look for hosts that name the same guest  # noqa: run-once[task]
  ansible.builtin.set_fact:
    guest_rivals: "{{ lookup('steady.proxmox.role_rivals') }}"
  run_once: true

- name: Carry out the plan
  ansible.builtin.include_tasks: "{{ 'refuse.yml' if inventory_hostname in guest_clashes else 'converge.yml' }}"
  vars:
    # A condition on the role can skip the task above, which looks only at the first host.
    guest_clashes: "{{ guest_rivals if guest_rivals is defined else lookup('steady.proxmox.role_rivals') }}"
  when: inventory_hostname in guest_clashes or (guest_result is changed and not ansible_check_mode)
