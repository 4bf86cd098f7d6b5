---
- name: Check the options
  # Without guest_hosts, any host that --limit has left will do to say so.
  hosts: "{{ guest_hosts | default('all:localhost', true) }}"
  gather_facts: false
  vars:
    guest_state: absent
  tasks:
    - name: Refuse to guess  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: destroy has no default. Name the hosts to destroy, as in -e guest_hosts=web1,web2.
      run_once: true
      when: guest_hosts | default('', true) == ''

    - name: Refuse another state  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: The extra var guest_state contradicts this playbook. Leave it out.
      run_once: true
      when: guest_state != 'absent'

- name: Destroy guests and their volumes
  hosts: "{{ guest_hosts | default('!all', true) }}"
  gather_facts: false
  diff: true
  vars:
    guest_state: absent
  roles:
    - steady.proxmox.guest
