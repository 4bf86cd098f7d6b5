---
- name: Destroy the guest and its volumes
  steady.proxmox.guest_state:
  vars: {guest_step: destroy}
  register: guest_step_destroy

- name: Leave what was done in guest_result
  ansible.builtin.set_fact:
    guest_result: "{{ guest_step_destroy.whole }}"
  tags: "{{ guest_step_tags.result }}"
