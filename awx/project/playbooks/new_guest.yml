---
# AWX offers only the playbooks that are files of the project.
- name: Run the collection's playbook new_guest
  ansible.builtin.import_playbook: steady.proxmox.new_guest
