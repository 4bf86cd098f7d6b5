---
- name: Create a container from an OS template
  hosts: localhost
  gather_facts: false
  roles:
    - role: steady.proxmox.guest
      vars:
        guest_type: ct
        guest_name: dns1
        guest_node: pve1
        guest_create:
          ostemplate: local:vztmpl/debian-12.tar.zst
          url: "{{ image_url }}"
          checksum: "{{ image_checksum }}"
          storage: local-lvm
          size: 4G
        guest_config:
          net0: {bridge: vmbr0, ip: dhcp}
        guest_state: started
