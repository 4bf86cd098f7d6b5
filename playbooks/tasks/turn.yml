---
- name: Take the guest's turn
  block:
    - name: Check that no earlier host has failed
      steady.proxmox.fleet_turn:
        part: begin
      delegate_to: localhost
      vars: &on_controller {ansible_connection: local, ansible_become: false}
      register: guest_turn

    - name: Run guest_pre_tasks
      ansible.builtin.include_tasks: "{{ guest_step_file }}"
      loop: "{{ guest_turn.files | default([]) }}"
      loop_control: {loop_var: guest_step_file}

    - name: Wait for the guest's partners
      ansible.builtin.include_tasks: together.yml
      when: guest_turn.has_partners | default(false)

    - name: Apply the guest's plan
      steady.proxmox.fleet_turn:
        part: change
      delegate_to: localhost
      vars: *on_controller
      register: guest_turn

    - name: Run guest_post_tasks
      ansible.builtin.include_tasks: "{{ guest_step_file }}"
      loop: "{{ guest_turn.files | default([]) }}"
      loop_control: {loop_var: guest_step_file}

    - name: Record that guest_post_tasks have passed
      steady.proxmox.fleet_turn:
        part: end
      delegate_to: localhost
      vars: *on_controller
  rescue:
    - name: Record the failure
      steady.proxmox.fleet_turn:
        part: rescue
      delegate_to: localhost
      vars: *on_controller
