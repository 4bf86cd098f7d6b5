---
# AWX offers only the playbooks that are files of the project.
- name: Run the collection's playbook plan
  ansible.builtin.import_playbook: steady.proxmox.plan
  vars:
    # The survey's answer has a name of its own: as the extra var guest_restart, a blank would hide the inventory's.
    guest_restart: "{{ workflow_restart | default('', true) or hostvars[inventory_hostname].guest_restart | default('') }}"
