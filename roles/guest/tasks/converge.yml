---
- name: Converge
  block:
    # One task for all the modules that have work: a task costs a process for each host, and an item does not.
    # Each item hands its `guest` to the next. One that fails has none, and so ends the chain.
    - name: Apply the plan  # noqa: fqcn[action]
      action: steady.proxmox.{{ guest_stage.module | default('guest_state') }}  # Ansible reads it once outside the loop
      module_defaults:
        group/steady.proxmox.role: >-
          {{ lookup('steady.proxmox.role_options', guest_stage.module, stage=guest_stage.stage,
                    guest=guest_result.guest if guest_stage.first else guest_step.guest) }}
      loop: "{{ guest_result.work.chain }}"
      loop_control:
        loop_var: guest_stage
        label: "{{ guest_stage.module }}"
      when: guest_stage.first or 'guest' in guest_step
      register: guest_step
      delegate_to: localhost
      diff: false  # the plan has shown it
      vars:
        ansible_connection: local
        ansible_become: false
        guest_own_address: "{{ hostvars[inventory_hostname].ansible_host | default(inventory_hostname) }}"
  rescue:
    - name: Fail with the reason, not with "one or more items failed"
      ansible.builtin.fail:
        msg: "{{ lookup('steady.proxmox.role_result').msg }}"

- name: Record the result
  ansible.builtin.set_fact:
    guest_result: "{{ lookup('steady.proxmox.role_result') }}"
