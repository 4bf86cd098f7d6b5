---
- name: Set up AWX for the collection's playbooks
  hosts: localhost
  connection: local
  gather_facts: false
  become: false
  vars_files:
    - vars/awx.yml
  tasks:
    - name: Check the site's values, and see what AWX has
      steady.proxmox.awx_plan:
        names: "{{ awx_names }}"
        credential_type: "{{ awx_credential_type.name }}"
        templates: "{{ awx_templates }}"
        workflows: "{{ awx_workflows }}"
      register: awx_plan

    # The tasks are included, not imported, so that the task above can report that awx.awx is missing.
    - name: Configure AWX
      ansible.builtin.include_tasks: tasks/awx.yml
      when: awx_plan.can_continue
