---
- name: Turn a cloud image into a template
  hosts: localhost
  gather_facts: false
  roles:
    - role: steady.proxmox.guest
      vars:
        guest_name: debian-12
        guest_vmid: 9000
        guest_node: pve1
        guest_create: {}
        guest_disks:
          scsi0:
            import_from: local:import/debian-12.qcow2
            url: "{{ image_url }}"
            checksum: "{{ image_checksum }}"
            storage: local-lvm
            size: 8G
          cloudinit: {}
        guest_config:
          boot: [scsi0]
          ostype: l26
          scsihw: virtio-scsi-single
          memory: 2G
          agent: true
          serial0: socket
          net0: {bridge: vmbr0}
          ipconfig0: {ip: dhcp}
        guest_state: template
