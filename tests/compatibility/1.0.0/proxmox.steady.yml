# inventory/proxmox.steady.yml
plugin: steady.proxmox.guests
compose:
  ansible_user: "'root' if guest_facts.type == 'ct' else 'debian'"
