---
- name: Write an inventory of the guests that exist
  hosts: localhost
  connection: local
  gather_facts: false
  become: false
  tasks:
    - name: Require a folder
      ansible.builtin.fail:
        msg: Say where the inventory goes, as in -e guest_export_dir=inventory.
      when: guest_export_dir | default('', true) | trim == ''

    - name: Read the guests
      steady.proxmox.guest_info:
        node: "{{ guest_export_node | default('') }}"
        pool: "{{ guest_export_pool | default('') }}"
        tags: "{{ guest_export_tags | default('') }}"
        type: "{{ guest_export_type | default('') }}"
      vars: {guest_step: list}
      register: guest_census

    - name: Write the inventory
      steady.proxmox.export_files:
        guests: "{{ guest_census.guests }}"
        unreadable: "{{ guest_census.unreadable }}"
        filters:
          - "{{ guest_export_node | default('') }}"
          - "{{ guest_export_pool | default('') }}"
          - "{{ guest_export_tags | default('', true) }}"
          - "{{ guest_export_type | default('') }}"
        dest: "{{ guest_export_dir }}"
        overwrite: "{{ guest_export_overwrite | default(false, true) | bool }}"
