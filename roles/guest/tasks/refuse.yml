---
- name: Refuse the plan
  ansible.builtin.fail:
    msg: "{{ guest_step_guard.msg }}"
  register: guest_result
