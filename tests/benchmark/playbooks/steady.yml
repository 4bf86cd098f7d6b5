---
# The same work as ordinary.yml and tuned.yml. The inventory gives guest_vmid and guest_node, or neither.
- name: Bring the fleet to its declared state
  hosts: fleet
  gather_facts: false
  vars:
    guest_clone: {source: tpl, full: false}
    guest_disks:
      scsi0: {size: 2G}
      scsi1: {size: 1G, storage: local-lvm}
    guest_config:
      cores: 2
      memory: 256
      onboot: true
      boot: [scsi0, net0]
      net0: {bridge: vmbr0, firewall: true, tag: 10}
      ipconfig0: {ip: "{{ ip }}/24", gw: 10.0.10.1}
  tasks:
    - name: Apply the declaration, as the playbook apply does
      ansible.builtin.import_role:
        name: steady.proxmox.guest
        rolespec_validate: false
