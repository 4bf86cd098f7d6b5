---
- name: Create the VM
  steady.proxmox.vm_create:
  vars: {guest_step: create}
  register: guest_step_create
  when: guest_result.work.steps.create
  tags: "{{ guest_step_tags.steps.create }}"

- name: Restore the VM from its backup
  steady.proxmox.guest_restore:
  vars: {guest_step: restore}
  register: guest_step_restore
  when: guest_result.work.steps.restore
  tags: "{{ guest_step_tags.steps.restore }}"

- name: Wake the VM from hibernation
  steady.proxmox.guest_state:
  vars: {guest_step: wake}
  register: guest_step_wake
  when: guest_result.work.steps.wake
  tags: "{{ guest_step_tags.steps.wake }}"

- name: Take the safeguard's snapshot
  steady.proxmox.guest_snapshots:
  vars: {guest_step: safeguard}
  register: guest_step_safeguard
  when: guest_result.work.steps.safeguard
  tags: "{{ guest_step_tags.steps.safeguard }}"

- name: Leave HA, or ready it for the VM's stop, move or start
  steady.proxmox.guest_ha:
  vars: {guest_step: ha_first}
  register: guest_step_ha_first
  when: guest_result.work.steps.ha_first
  tags: "{{ guest_step_tags.steps.ha_first }}"

- name: Shut the VM down
  steady.proxmox.guest_state:
  vars: {guest_step: stop}
  register: guest_step_stop
  when: guest_result.work.steps.stop
  tags: "{{ guest_step_tags.steps.stop }}"

- name: Lift the VM's protection
  steady.proxmox.vm_config:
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

- name: Move the VM to its pool and node
  steady.proxmox.guest_placement:
  vars: {guest_step: placement}
  register: guest_step_placement
  when: guest_result.work.steps.placement
  tags: "{{ guest_step_tags.steps.placement }}"

- name: Give the VM new system disks
  steady.proxmox.guest_rebuild:
  vars: {guest_step: rebuild}
  register: guest_step_rebuild
  when: guest_result.work.steps.rebuild
  tags: "{{ guest_step_tags.steps.rebuild }}"
