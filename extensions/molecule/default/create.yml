---
- name: Start the simulated cluster
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the simulator
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tools.background_lab, start, "{{ molecule_ephemeral_directory }}"]
        chdir: "{{ playbook_dir }}/../../.."
      changed_when: true
