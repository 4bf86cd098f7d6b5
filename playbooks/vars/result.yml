---
# It is read only when it is used, so it costs nothing for a host.
guest_result: "{{ lookup('steady.proxmox.fleet', 'result', inventory_hostname) }}"
