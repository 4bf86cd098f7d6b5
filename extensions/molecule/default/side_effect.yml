---
- name: Let the guests drift
  hosts: proxmox_guests
  gather_facts: false
  module_defaults:
    ansible.builtin.uri:
      ca_path: "{{ lab.ca_path }}"
      use_proxy: false
  tasks:
    - name: Edit the guest by hand
      ansible.builtin.uri:
        url: "{{ lab_guest }}/config"
        method: PUT
        headers: "{{ lab_headers }}"
        body_format: form-urlencoded
        body: "{{ edit_by_hand }}"
      delegate_to: localhost

    - name: Clear the log of requests  # noqa: run-once[task]
      ansible.builtin.uri:
        url: "{{ lab.url }}/_sim/requests"
        method: DELETE
      delegate_to: localhost
      run_once: true
