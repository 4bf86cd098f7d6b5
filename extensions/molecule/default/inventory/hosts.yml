---
all:
  vars:
    lab: "{{ lookup('ansible.builtin.file', molecule_ephemeral_directory ~ '/cluster.json') | from_json }}"
    lab_guest: "{{ lab.url }}/api2/json/nodes/pve1/{{ 'lxc' if guest_type == 'ct' else 'qemu' }}/{{ guest_vmid }}"
    lab_headers: {Authorization: "PVEAPIToken={{ lab.token }}={{ lab.secret }}"}
    molecule_ephemeral_directory: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}"

proxmox_guests:
  vars:
    guest_api_host: "{{ lab.url }}"
    guest_ca_path: "{{ lab.ca_path }}"
    guest_api_token_id: "{{ lab.token }}"
    guest_api_token_secret: "{{ lab.secret }}"
    guest_node: pve1
    guest_state: started
    guest_config__all: {onboot: true, tags: [lab]}
  hosts:
    web1:
      guest_type: vm
      guest_vmid: 120
      guest_clone: {source: debian-12, full: true}
      guest_disks:
        scsi0: {size: 20G}
      guest_config:
        boot: [scsi0]
      edit_by_hand: {onboot: 0}
      predicted_repair:
        - {key: onboot, before: "false", after: "true", effect: now}
      on_the_server:
        onboot: 1
        tags: lab
        boot: order=scsi0
        scsi0: local-lvm:vm-120-disk-0,size=20G
    dns1:
      guest_type: ct
      guest_vmid: 153
      guest_clone: {source: debian-12-ct, full: true}
      guest_disks:
        rootfs: {size: 8G}
      edit_by_hand: {tags: other}
      predicted_repair:
        - {key: tags, before: other, after: lab, effect: now}
      on_the_server:
        onboot: 1
        tags: lab
        rootfs: local-lvm:vm-153-disk-0,size=8G
