---
# A task with `guest_step` takes its options from the role's variables, and carries out that stage of the plan.
- name: Plan the guest
  steady.proxmox.guest_plan:
  delegate_to: localhost
  vars: {guest_step: plan, ansible_connection: local, ansible_become: false}
  register: guest_result

- name: Compare the plan with those of the other hosts
  steady.proxmox.role_guard:
  delegate_to: localhost
  vars: {ansible_connection: local, ansible_become: false}
  register: guest_step_guard

- name: Carry out the plan
  ansible.builtin.include_tasks:
    file: "{{ guest_step_guard.tasks }}"  # vm.yml, container.yml, destroy.yml or refuse.yml
    apply:
      delegate_to: localhost
      diff: false  # the plan has shown it
      vars: {ansible_connection: local, ansible_become: false}
  when: guest_step_guard.tasks != ''
