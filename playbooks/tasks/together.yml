---
# HA moves partners in one migration, which must wait until all of them are drained.
- name: Move the guests that HA keeps together
  delegate_to: localhost
  vars: {ansible_connection: local, ansible_become: false}
  block:
    - name: Record that guest_pre_tasks have passed
      steady.proxmox.fleet_turn:
        part: ready

    - name: Start the migration that takes the partners along
      steady.proxmox.fleet_turn:
        part: lead
