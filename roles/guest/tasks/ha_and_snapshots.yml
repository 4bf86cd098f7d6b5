---
- name: Set HA, its nodes and its rules
  steady.proxmox.guest_ha:
  vars: {guest_step: ha}
  register: guest_step_ha
  when: guest_result.work.steps.ha
  tags: "{{ guest_step_tags.steps.ha }}"

- name: Take and delete snapshots
  steady.proxmox.guest_snapshots:
  vars: {guest_step: snapshots}
  register: guest_step_snapshots
  when: guest_result.work.steps.snapshots
  tags: "{{ guest_step_tags.steps.snapshots }}"
