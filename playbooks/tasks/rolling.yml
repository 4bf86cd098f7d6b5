---
# A guest is waited for even if it needs no change, so that a second run cannot roll past the one that stopped the
# first. A VM without an agent cannot be waited for: asking for it anyway makes the role refuse before the restart.
- name: Plan without writing
  when: guest_wait_for_ip | default(none) in [none, '']
  delegate_to: localhost
  check_mode: true
  diff: false
  vars:
    ansible_connection: local
    ansible_become: false
  block:
    - name: See whether the guest can report an address
      steady.proxmox.guest_plan:
        wait_for_ip: true
      vars: {guest_step: plan}
      register: guest_waitable
      changed_when: false
      failed_when: false

    - name: See whether the guest would be restarted
      steady.proxmox.guest_plan:
      vars: {guest_step: plan}
      register: guest_preview
      changed_when: false
      when: guest_waitable.guest is not defined

# Not by setting guest_wait_for_ip: a blank survey answer is an extra var, and would win.
- name: Change the guest
  ansible.builtin.import_tasks: role.yml
  module_defaults:
    steady.proxmox.guest_plan:
      wait_for_ip: "{{ guest_waits }}"
    steady.proxmox.guest_state:
      wait_for_ip: "{{ guest_waits }}"
  vars:
    guest_waits: >-
      {{ guest_wait_for_ip if guest_wait_for_ip | default(none) not in [none, '']
         else guest_waitable.guest is defined
         or 'restarted' in guest_preview.changes | selectattr('key', 'eq', 'power') | map(attribute='after') }}
