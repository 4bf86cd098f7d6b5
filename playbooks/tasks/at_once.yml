---
- name: Refuse a guest_serial that has formed no batches  # noqa: run-once[task]
  ansible.builtin.fail:
    msg: >-
      guest_serial must be a number or a percentage, and an extra var, as in -e guest_serial=2. Nothing was changed.
  run_once: true
  when: guest_batches | length > 0

- name: Change the guests
  ansible.builtin.import_tasks: role.yml
