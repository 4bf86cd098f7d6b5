---
# A task with `guest_step` takes its module's options from the role's variables. Every task costs a process for each
# host, skipped or not, so a converged guest meets only these two.
- name: Plan the guest
  steady.proxmox.guest_plan:
  delegate_to: localhost
  vars:
    guest_step: plan
    ansible_connection: local
    ansible_become: false
  register: guest_result

- name: Carry out the plan
  ansible.builtin.include_tasks:
    file: "{{ 'refuse.yml' if lookup('steady.proxmox.same_guest') else guest_result.work.tasks }}"
    apply:
      delegate_to: localhost
      diff: false  # the plan has shown it
      vars:
        ansible_connection: local
        ansible_become: false
  vars:
    guest_step_tags: "{{ lookup('steady.proxmox.step_tags') }}"
  when: guest_result.work.tasks | default('') != '' or lookup('steady.proxmox.same_guest') != []
