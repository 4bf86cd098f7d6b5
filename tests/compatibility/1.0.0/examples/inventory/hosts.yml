---
# Each host is one guest. The playbook steady.proxmox.apply runs on the group proxmox_guests.
proxmox_guests:
  children:
    vms:
      hosts:
        db1:
      children:
        web:
          hosts:
            web1:
    containers:
      hosts:
        dns1:
