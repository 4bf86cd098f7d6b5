---
# Your values. The other files in this folder need no change.
steady_organization: Default
steady_image: registry.example.com/steady-proxmox-ee:latest
steady_repository: https://git.example.com/ops/guests.git
steady_proxmox_host: pve1.example.com
steady_read_token_id: steady-read@pve!ansible
steady_write_token_id: steady@pve!ansible
# The text of /etc/pve/pve-root-ca.pem. Leave it empty if a public CA has signed the certificate.
steady_proxmox_ca: ""
steady_read_token_secret: "{{ lookup('ansible.builtin.env', 'READ_TOKEN_SECRET') }}"
steady_write_token_secret: "{{ lookup('ansible.builtin.env', 'WRITE_TOKEN_SECRET') }}"
