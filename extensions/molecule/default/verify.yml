---
- name: Verify the repaired guests
  hosts: proxmox_guests
  gather_facts: false
  tasks:
    - name: Read the guest through the API
      ansible.builtin.uri:
        url: "{{ lab_guest }}/{{ item }}"
        headers: "{{ lab_headers }}"
        ca_path: "{{ lab.ca_path }}"
        use_proxy: false
      loop: ["config?current=1", status/current]
      delegate_to: localhost
      register: answers

    - name: Assert that it runs with the declared values in force
      ansible.builtin.assert:
        that:
          - in_force | combine(on_the_server) == in_force
          - answers.results[1].json.data.status == 'running'
      vars:
        in_force: "{{ answers.results[0].json.data }}"
