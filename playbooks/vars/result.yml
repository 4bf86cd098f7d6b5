---
# The lookup runs only when guest_result is used, so defining it costs nothing for each host.
guest_result: "{{ lookup('steady.proxmox.fleet', 'result', inventory_hostname) }}"
