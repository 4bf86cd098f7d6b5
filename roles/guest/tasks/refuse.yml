---
- name: Refuse the plan
  steady.proxmox.role_guard:
    refusal: "{{ guest_step_guard.msg }}"
  register: guest_result
