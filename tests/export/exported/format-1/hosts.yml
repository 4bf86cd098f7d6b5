---
# Exported by steady.proxmox, format version 1.
proxmox_guests:
  hosts:
    tpl:
    web-101:
    WEB-201:
