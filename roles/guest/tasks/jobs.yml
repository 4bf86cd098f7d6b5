---
- name: Join and leave backup jobs
  steady.proxmox.guest_backup_jobs:
  vars: {guest_step: backup_jobs}
  register: guest_step_backup_jobs
  when: guest_result.work.steps.backup_jobs
  tags: "{{ guest_step_tags.steps.backup_jobs }}"

- name: Replicate the guest to its nodes
  steady.proxmox.guest_replication:
  vars: {guest_step: replication}
  register: guest_step_replication
  when: guest_result.work.steps.replication
  tags: "{{ guest_step_tags.steps.replication }}"
