---
- name: Destroy the guest
  block:
    - name: Destroy the guest and its volumes
      steady.proxmox.guest_state:
      vars: {guest_step: destroy}
      register: guest_step_destroy
  always:
    - name: Store the outcome in guest_result
      ansible.builtin.set_fact:
        guest_result: "{{ lookup('steady.proxmox.role_result') }}"
