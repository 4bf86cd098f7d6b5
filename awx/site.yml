---
# Your values, for: ansible-playbook steady.proxmox.awx -e @site.yml
steady_awx_host: awx.example.com
steady_organization: Default
steady_image: registry.example.com/steady-proxmox-ee:2.0.0
steady_repository: https://git.example.com/ops/guests.git
steady_proxmox_host: pve1.example.com  # or a list, to fail over
steady_read_token_id: steady-read@pve!ansible
steady_write_token_id: steady@pve!ansible
# Not secrets in the clear: this file belongs in git. Values of ansible-vault do as well.
steady_read_token_secret: "{{ lookup('ansible.builtin.env', 'READ_TOKEN_SECRET') }}"
steady_write_token_secret: "{{ lookup('ansible.builtin.env', 'WRITE_TOKEN_SECRET') }}"

# The rest is optional. A blank leaves what AWX has.

# Unless a public CA has signed Proxmox's certificate, give one of these two. The word absent removes one.
steady_proxmox_ca:  # the text of /etc/pve/pve-root-ca.pem, as in "{{ lookup('file', '~/pve-root-ca.pem') }}"
steady_proxmox_fingerprint:  # SHA-256, one for each host

steady_branch:  # at first the repository's default
steady_inventory:  # a file or folder of the repository; at first inventory/hosts.yml
steady_job_slices:  # of the plan and apply jobs; at first 1

# Lists of who approves plans. They get Approve on the workflow, and Read on the template Proxmox plan.
steady_approvers:  # users of AWX
steady_approver_teams:  # teams of the organization

# The names of credentials that AWX has already.
steady_repository_credential:  # of the type Source Control, for a private repository
steady_registry_credential:  # of the type Container Registry, for a private image
steady_vault_credential:  # of the type Vault, if the inventory has encrypted values
