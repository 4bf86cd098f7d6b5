---
- name: Apply the container's declaration
  block:
    - name: Clone the container
      steady.proxmox.ct_clone:
      vars: {guest_step: clone}
      register: guest_step_clone
      when: guest_result.work.steps.clone

    - name: Create the container
      steady.proxmox.ct_create:
      vars: {guest_step: create}
      register: guest_step_create
      when: guest_result.work.steps.create

    - name: Restore the container from its backup
      steady.proxmox.guest_restore:
      vars: {guest_step: restore}
      register: guest_step_restore
      when: guest_result.work.steps.restore

    - name: Take the safeguard's snapshot
      steady.proxmox.guest_snapshots:
      vars: {guest_step: safeguard}
      register: guest_step_safeguard
      when: guest_result.work.steps.safeguard

    - name: Leave HA, or prepare HA for the container's stop, move or start
      steady.proxmox.guest_ha:
      vars: {guest_step: ha_first}
      register: guest_step_ha_first
      when: guest_result.work.steps.ha_first

    - name: Shut the container down
      steady.proxmox.guest_state:
      vars: {guest_step: stop}
      register: guest_step_stop
      when: guest_result.work.steps.stop

    - name: Move the container to its pool and node
      steady.proxmox.guest_placement:
      vars: {guest_step: placement}
      register: guest_step_placement
      when: guest_result.work.steps.placement

    - name: Give the container new system disks
      steady.proxmox.guest_rebuild:
      vars: {guest_step: rebuild}
      register: guest_step_rebuild
      when: guest_result.work.steps.rebuild

    - name: Add, grow, move and remove volumes
      steady.proxmox.ct_disks:
      vars: {guest_step: disks}
      register: guest_step_disks
      when: guest_result.work.steps.disks

    - name: Set the container's firewall
      steady.proxmox.guest_firewall:
      vars: {guest_step: firewall}
      register: guest_step_firewall
      when: guest_result.work.steps.firewall

    - name: Set the features, onboot and the other settings
      steady.proxmox.ct_config:
      vars: {guest_step: config}
      register: guest_step_config
      when: guest_result.work.steps.config

    - name: Join and leave backup jobs
      steady.proxmox.guest_backup_jobs:
      vars: {guest_step: backup_jobs}
      register: guest_step_backup_jobs
      when: guest_result.work.steps.backup_jobs

    - name: Replicate the guest to its nodes
      steady.proxmox.guest_replication:
      vars: {guest_step: replication}
      register: guest_step_replication
      when: guest_result.work.steps.replication

    - name: Bring the container to its declared state
      steady.proxmox.guest_state:
      vars: {guest_step: state}
      register: guest_step_state
      when: guest_result.work.steps.state

    - name: Set HA, its nodes and its rules
      steady.proxmox.guest_ha:
      vars: {guest_step: ha}
      register: guest_step_ha
      when: guest_result.work.steps.ha

    - name: Take and delete snapshots
      steady.proxmox.guest_snapshots:
      vars: {guest_step: snapshots}
      register: guest_step_snapshots
      when: guest_result.work.steps.snapshots

    - name: Finish, and verify the guest against its whole declaration
      steady.proxmox.guest:
      vars: {guest_step: finish}
      register: guest_step_finish
  always:
    - name: Store the outcome in guest_result
      ansible.builtin.set_fact:
        guest_result: "{{ lookup('steady.proxmox.role_result') }}"
