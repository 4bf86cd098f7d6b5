---
# Read only when it is used, so it costs nothing for a host. A host's own tasks replace it.
guest_result: "{{ lookup('steady.proxmox.fleet', 'result') }}"
