---
# Exported by steady.proxmox, format version 1.
proxmox_guests:
  hosts:
    box:
    debian-12:
    debian-12-ct:
    old:
    web:
