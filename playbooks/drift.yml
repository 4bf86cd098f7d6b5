---
- name: Compare guests with their declarations
  # If the pattern matches nothing, any host will do to say so: an audit of no guest must not pass.
  hosts: "{{ guest_pattern if guest_matches else 'all:localhost' }}"
  gather_facts: false
  check_mode: true
  vars:
    ansible_connection: local
    ansible_become: false
    guest_own_address: "{{ hostvars[inventory_hostname].ansible_host | default(inventory_hostname) }}"
    guest_pattern: "{{ guest_hosts | default('proxmox_guests', true) }}"
    guest_matches: "{{ query('ansible.builtin.inventory_hostnames', guest_pattern) }}"
    guest_drift_mode: "{{ guest_drift_undeclared | default('report', true) }}"
  tasks:
    - name: Require hosts  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: The inventory has no host in {{ guest_pattern }}, so nothing was audited. Check it, and guest_hosts.
      run_once: true
      when: guest_matches | length == 0

    - name: Check the options  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: guest_drift_undeclared must be report, fail or ignore.
      run_once: true
      when: guest_drift_mode not in ['report', 'fail', 'ignore']

    # Not the role: it decides by --check whether to write.
    - name: Plan the guest
      steady.proxmox.guest_plan:
        restart: never
        wait_for_ip: false
      module_defaults:
        group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', 'guest_plan') }}"
      delegate_to: localhost
      register: guest_result
      ignore_errors: true

    # With its own guest_restart from the start, a guest that only waits for a restart would count as drifted.
    - name: Plan a running container that is on the wrong node
      steady.proxmox.guest_plan:
        wait_for_ip: false
      module_defaults:
        group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', 'guest_plan') }}"
      delegate_to: localhost
      register: guest_replanned
      ignore_errors: true
      when: guest_result is failed and 'if_pending' in guest_result.msg

    - name: Judge each guest, then report on all
      block:
        - name: Fail the guests that are not as declared
          ansible.builtin.fail:
            msg: Not as declared; see the summary.
          when: >-
            guest_result is failed or guest_result is changed
            or (guest_result.pending | length > 0 and not guest_drift_allow_pending | default(false, true) | bool)
      always:
        - name: Choose a host for each cluster  # noqa: run-once[task]
          steady.proxmox.drift_readers:
          run_once: true
          register: guest_readers

        - name: List the cluster's guests
          steady.proxmox.guest_info:
            node: ""
            pool: ""
            tags: ""
            type: ""
          module_defaults:
            group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', 'guest_info') }}"
          delegate_to: localhost
          register: guest_census
          ignore_errors: true
          when: inventory_hostname in guest_readers.hosts

        - name: Summary  # noqa: run-once[task]
          steady.proxmox.drift_report:
            # These are declared, whatever --limit says.
            hosts: "{{ groups.proxmox_guests | default([]) + guest_matches }}"
            undeclared: "{{ guest_drift_mode }}"
            html: "{{ guest_drift_html | default('', true) | trim }}"
          run_once: true
          register: guest_audit

        - name: Pass the summary on to a workflow  # noqa: run-once[task]
          ansible.builtin.set_stats:
            data:
              guest_drift: "{{ guest_audit.report }}"
            aggregate: false
          run_once: true

        - name: Fail for the fleet as a whole  # noqa: run-once[task]
          ansible.builtin.fail:
            msg: "{{ guest_audit.problems | join(' ') }}"
          run_once: true
          when: guest_audit.problems | length > 0
