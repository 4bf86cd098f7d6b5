---
controller_execution_environments:
  - name: steady.proxmox
    image: "{{ steady_image }}"
    pull: missing

# Neither updates on launch: a commit that arrives while a plan waits for approval must not be applied with it.
controller_projects:
  - name: Proxmox guests
    organization: "{{ steady_organization }}"
    scm_type: git
    scm_url: "{{ steady_repository }}"
    default_environment: steady.proxmox
    scm_update_on_launch: false
    wait: true

controller_inventories:
  - name: Proxmox guests
    organization: "{{ steady_organization }}"

controller_inventory_sources:
  - name: Proxmox declarations
    organization: "{{ steady_organization }}"
    inventory: Proxmox guests
    source: scm
    source_project: Proxmox guests
    source_path: inventory/hosts.yml
    overwrite: true
    overwrite_vars: true
    update_on_launch: false
