---
- name: Converge
  hosts: proxmox_guests
  gather_facts: false
  roles:
    - steady.proxmox.guest
  post_tasks:
    # Molecule's own check step passes whatever is predicted.
    - name: Judge the check run
      when: ansible_check_mode
      block:
        - name: Read the requests since the edit by hand  # noqa: run-once[task]
          ansible.builtin.uri:
            url: "{{ lab.url }}/_sim/requests"
            ca_path: "{{ lab.ca_path }}"
            use_proxy: false
          delegate_to: localhost
          run_once: true
          check_mode: false
          register: received

        - name: Assert that just that edit is predicted, and that nothing was written
          ansible.builtin.assert:
            that:
              - guest_result is changed
              - guest_result.changes == predicted_repair
              - received.json.data | map(attribute='method') | unique | list == ['GET']
