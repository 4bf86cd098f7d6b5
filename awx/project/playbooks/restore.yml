---
# AWX offers only the playbooks that are files of the project.
- name: Run the collection's playbook restore
  ansible.builtin.import_playbook: steady.proxmox.restore
