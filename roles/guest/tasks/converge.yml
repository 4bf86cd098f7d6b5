---
# The plan has shown the diff. Each step hands its `guest` to the next one that runs.
- name: Apply the plan on the controller
  delegate_to: localhost
  diff: false
  vars:
    ansible_connection: local
    ansible_become: false
    guest_maker: "{{ guest_result.work.type }}_{{ guest_result.work.way }}"
    guest_after_made: "{{ guest_made.guest if 'guest' in guest_made else guest_result.guest }}"
    guest_after_stopped: "{{ guest_stopped.guest if 'guest' in guest_stopped else guest_after_made }}"
    guest_after_unprotected: "{{ guest_unprotected.guest if 'guest' in guest_unprotected else guest_after_stopped }}"
    guest_after_placed: "{{ guest_placed.guest if 'guest' in guest_placed else guest_after_unprotected }}"
    guest_after_fitted: "{{ guest_fitted.guest if 'guest' in guest_fitted else guest_after_placed }}"
    guest_after_configured: "{{ guest_configured.guest if 'guest' in guest_configured else guest_after_fitted }}"
  block:
    - name: Make the guest  # noqa: fqcn[action]
      action: steady.proxmox.{{ guest_maker }}
      args:
        guest: "{{ guest_result.guest }}"
      module_defaults:
        group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', guest_maker) }}"
      register: guest_made
      when: guest_result.work.make

    - name: Stop the guest
      steady.proxmox.guest_state:
        guest: "{{ guest_after_made }}"
        state: stopped
      module_defaults:
        group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', 'guest_state') }}"
      register: guest_stopped
      when: guest_result.work.stop

    - name: Lift the protection  # noqa: fqcn[action]
      action: steady.proxmox.{{ guest_result.work.type }}_config
      args:
        guest: "{{ guest_after_stopped }}"
        config: {protection: false}
        extra_config: {}
      module_defaults:
        group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', 'ct_config') }}"
      register: guest_unprotected
      when: guest_result.work.unprotect

    - name: Place the guest
      steady.proxmox.guest_placement:
        guest: "{{ guest_after_unprotected }}"
      module_defaults:
        group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', 'guest_placement') }}"
      register: guest_placed
      when: guest_result.work.placement

    - name: Apply the disks  # noqa: fqcn[action]
      action: steady.proxmox.{{ guest_result.work.type }}_disks
      args:
        guest: "{{ guest_after_placed }}"
      module_defaults:
        group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', guest_result.work.type ~ '_disks') }}"
      register: guest_fitted
      when: guest_result.work.disks

    - name: Apply the settings  # noqa: fqcn[action]
      action: steady.proxmox.{{ guest_result.work.type }}_config
      args:
        guest: "{{ guest_after_fitted }}"
      module_defaults:
        group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', guest_result.work.type ~ '_config') }}"
      register: guest_configured
      when: guest_result.work.config

    - name: Apply the state
      steady.proxmox.guest_state:
        guest: "{{ guest_after_configured }}"
      module_defaults:
        group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', 'guest_state') }}"
      register: guest_finished
      when:
        - guest_result.work.state
        # Under ignore_errors too, a guest that is half done stays unstarted.
        - guest_placed is not failed and guest_fitted is not failed and guest_configured is not failed

- name: Record the result
  ansible.builtin.set_fact:
    guest_result: "{{ guest_result | combine(guest_outcome | selectattr('key', 'in', guest_final) | items2dict) }}"
  vars:
    guest_final: [guest, pending, addresses]
    guest_outcome: >-
      {{ [guest_made, guest_stopped, guest_unprotected, guest_placed, guest_fitted, guest_configured, guest_finished]
         | selectattr('guest', 'defined') | list | last | default({}) | dict2items }}
