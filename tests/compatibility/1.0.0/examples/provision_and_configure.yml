---
- name: Provision the guests
  hosts: proxmox_guests
  gather_facts: false
  roles:
    - role: steady.proxmox.guest
      vars:
        guest_state: "{{ hostvars[inventory_hostname].guest_state | default('started', true) }}"
        guest_wait_for_ip: true

- name: Configure them over SSH
  hosts: proxmox_guests
  gather_facts: false
  vars:
    ansible_host: "{{ guest_result.addresses | default([]) | first | default(inventory_hostname) }}"
  tasks:
    - name: Work on the guests that run
      # In check mode, a guest that is yet to be made or started has no address.
      when: guest_result.addresses | default([]) | length > 0
      block:
        - name: Wait for SSH
          ansible.builtin.wait_for_connection:
            timeout: 300

        - name: Put your own tasks here
          ansible.builtin.debug:
            msg: Reached {{ inventory_hostname }} at {{ ansible_host }}
