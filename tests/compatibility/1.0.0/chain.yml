- name: Clone
  steady.proxmox.vm_clone: {source: debian-12, name: files2}
  register: step
- name: Add a disk
  steady.proxmox.vm_disks: {guest: "{{ step.guest }}", disks: {scsi1: {size: 8G, storage: local-lvm}}}
  register: step
- name: Boot from it
  steady.proxmox.vm_config: {guest: "{{ step.guest }}", config: {boot: [scsi1]}}
