---
- name: Verify the guest against its whole declaration
  steady.proxmox.guest:
  vars: {guest_step: finish}
  register: guest_step_finish

- name: Leave what was done in guest_result
  ansible.builtin.set_fact:
    guest_result: "{{ guest_step_finish.whole }}"
