---
# AWX offers only the playbooks that are files of the project.
- name: Run the collection's playbook doctor
  ansible.builtin.import_playbook: steady.proxmox.doctor
