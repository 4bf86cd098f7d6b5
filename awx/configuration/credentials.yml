---
controller_credential_types:
  - name: Proxmox VE
    description: A login to the Proxmox VE API, as PROXMOX_* variables
    kind: cloud
    inputs:
      fields:
        - id: host
          label: Host
          type: string
          help_text: A name, name:port or URL. Join several nodes by commas, to fail over.
        - id: token_id
          label: Token ID
          type: string
          help_text: As in steady@pve!ansible.
        - id: token_secret
          label: Token secret
          type: string
          secret: true
        - id: user
          label: User
          type: string
          help_text: Instead of a token, as in root@pam.
        - id: password
          label: Password
          type: string
          secret: true
        - id: ca_certificate
          label: CA certificate
          type: string
          multiline: true
          help_text: The text of /etc/pve/pve-root-ca.pem.
        - id: fingerprint
          label: Certificate fingerprint
          type: string
          help_text: SHA-256, instead of a CA certificate. One for each host, joined by commas.
        # Worded so that a box nobody has touched is the safe choice.
        - id: insecure
          label: Do not check the certificate
          type: boolean
      required: [host]
    injectors:
      file:
        template: !unsafe "{{ ca_certificate }}"
      env:
        PROXMOX_HOST: !unsafe "{{ host }}"
        PROXMOX_TOKEN_ID: !unsafe "{{ token_id }}"
        PROXMOX_TOKEN_SECRET: !unsafe "{{ token_secret }}"
        PROXMOX_USER: !unsafe "{{ user }}"
        PROXMOX_PASSWORD: !unsafe "{{ password }}"
        PROXMOX_CA_PATH: !unsafe "{{ tower.filename if ca_certificate else '' }}"
        PROXMOX_FINGERPRINT: !unsafe "{{ fingerprint }}"
        PROXMOX_VALIDATE_CERTS: !unsafe "{{ not insecure }}"

controller_credentials:
  - name: Proxmox read
    organization: "{{ steady_organization }}"
    credential_type: Proxmox VE
    inputs:
      host: "{{ steady_proxmox_host }}"
      token_id: "{{ steady_read_token_id }}"
      token_secret: "{{ steady_read_token_secret }}"
      ca_certificate: "{{ steady_proxmox_ca }}"
  - name: Proxmox write
    organization: "{{ steady_organization }}"
    credential_type: Proxmox VE
    inputs:
      host: "{{ steady_proxmox_host }}"
      token_id: "{{ steady_write_token_id }}"
      token_secret: "{{ steady_write_token_secret }}"
      ca_certificate: "{{ steady_proxmox_ca }}"
