---
- name: Create the container
  steady.proxmox.ct_create:
  vars: {guest_step: create}
  register: guest_step_create
  when: guest_result.work.steps.create
  tags: "{{ guest_step_tags.steps.create }}"

- name: Restore the container from its backup
  steady.proxmox.guest_restore:
  vars: {guest_step: restore}
  register: guest_step_restore
  when: guest_result.work.steps.restore
  tags: "{{ guest_step_tags.steps.restore }}"

- name: Take the safeguard's snapshot
  steady.proxmox.guest_snapshots:
  vars: {guest_step: safeguard}
  register: guest_step_safeguard
  when: guest_result.work.steps.safeguard
  tags: "{{ guest_step_tags.steps.safeguard }}"

- name: Leave HA, or ready it for the container's stop, move or start
  steady.proxmox.guest_ha:
  vars: {guest_step: ha_first}
  register: guest_step_ha_first
  when: guest_result.work.steps.ha_first
  tags: "{{ guest_step_tags.steps.ha_first }}"

- name: Shut the container down
  steady.proxmox.guest_state:
  vars: {guest_step: stop}
  register: guest_step_stop
  when: guest_result.work.steps.stop
  tags: "{{ guest_step_tags.steps.stop }}"

- name: Lift the container's protection
  steady.proxmox.ct_config:
  vars: {guest_step: unprotect}
  register: guest_step_unprotect
  when: guest_result.work.steps.unprotect
  tags: "{{ guest_step_tags.steps.unprotect }}"

- name: Delete the snapshots that are in the way
  steady.proxmox.guest_snapshots:
  vars: {guest_step: clear_snapshots}
  register: guest_step_clear_snapshots
  when: guest_result.work.steps.clear_snapshots
  tags: "{{ guest_step_tags.steps.clear_snapshots }}"

- name: Change the mounts that the migration's restart will apply
  steady.proxmox.ct_disks:
  vars: {guest_step: disks_before_restart}
  register: guest_step_disks_before_restart
  when: guest_result.work.steps.disks_before_restart
  tags: "{{ guest_step_tags.steps.disks_before_restart }}"

- name: Change the settings that the migration's restart will apply
  steady.proxmox.ct_config:
  vars: {guest_step: config_before_restart}
  register: guest_step_config_before_restart
  when: guest_result.work.steps.config_before_restart
  tags: "{{ guest_step_tags.steps.config_before_restart }}"

- name: Move the container to its pool and node
  steady.proxmox.guest_placement:
  vars: {guest_step: placement}
  register: guest_step_placement
  when: guest_result.work.steps.placement
  tags: "{{ guest_step_tags.steps.placement }}"

- name: Give the container new system disks
  steady.proxmox.guest_rebuild:
  vars: {guest_step: rebuild}
  register: guest_step_rebuild
  when: guest_result.work.steps.rebuild
  tags: "{{ guest_step_tags.steps.rebuild }}"
