---
# Ansible warns of a file without tasks.
- name: Nothing to prepare
  ansible.builtin.meta: noop
