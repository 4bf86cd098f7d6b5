# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What every module's documentation shares."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  api_host:
    description:
      - A node of the cluster, as a name, C(name:port), an IPv6 address or an C(https://) URL.
      - Or several nodes of one cluster, as a list or joined by commas. When the one in use is lost, or loses its
        quorum, the task goes on with the next.
      - Needed, here or in E(PROXMOX_HOST).
      - Several addresses are compared at the start, or when they first answer, and must lead to one cluster. One whose
        certificate fails the check gets no credential. One that hangs costs one O(api_timeout), and one that takes no
        connection 5 s.
      - Each task then spends two reads on the quorum, every 15 s. Without C(Sys.Audit) on C(/), the node that sees most
        others online is preferred. If none has quorum, the task waits for it, and then fails. A task that runs as a
        separate program, as with C(async), begins with the first address again.
    type: raw
  api_port:
    description: The port, unless the option O(api_host) has one. Falls back to E(PROXMOX_PORT), then to 8006.
    type: int
  api_user:
    description:
      - The user with its realm, such as V(ansible@pve). Falls back to E(PROXMOX_USER).
      - Not needed when O(api_token_id) holds the user.
    type: str
  api_password:
    description:
      - The user's password. Falls back to E(PROXMOX_PASSWORD).
      - Proxmox takes a few changes, such as host devices, only from C(root@pam) with its password.
    type: str
  api_totp_secret:
    description:
      - The seed of the user's TOTP factor, in Base32 or as an C(otpauth://) address. Falls back to
        E(PROXMOX_TOTP_SECRET). A token needs none.
      - Proxmox takes each code once. So the tasks and runs of one user on one machine share a ticket for up to an
        hour, in a file in the temporary folder that is encrypted with the password and the seed.
      - Needs the library C(cryptography), which comes with Ansible.
    type: str
  api_token_id:
    description: The name of an API token, alone or as C(user@realm!name). Falls back to E(PROXMOX_TOKEN_ID).
    type: str
  api_token_secret:
    description: The token's secret. Falls back to E(PROXMOX_TOKEN_SECRET).
    type: str
  validate_certs:
    description: Whether the server's certificate is checked. Falls back to E(PROXMOX_VALIDATE_CERTS), then to V(true).
    type: bool
  ca_path:
    description:
      - The CA to trust, such as a copy of a node's C(/etc/pve/pve-root-ca.pem). Falls back to E(PROXMOX_CA_PATH).
      - Give an absolute path, as the working directory depends on where the task runs.
    type: path
  api_fingerprint:
    description:
      - The SHA-256 fingerprint of the server's certificate, as C(pvenode cert info) prints it.
        Falls back to E(PROXMOX_FINGERPRINT).
      - That certificate alone is then trusted, whatever O(validate_certs) and O(ca_path) say.
      - With several addresses in O(api_host), one for each in the same order, as a list or joined by commas. A single
        one holds for all.
    type: raw
  api_headers:
    description:
      - HTTP headers for a proxy in front of the API, as a mapping of names to values. Each value is a secret.
      - Falls back to E(PROXMOX_HEADERS). As text, it is JSON, or a line for each header with a colon after the name.
      - An API token takes the header C(Authorization) for itself.
    type: raw
  api_timeout:
    description:
      - Seconds to wait for one answer. Falls back to E(PROXMOX_API_TIMEOUT), then to 60. An address from which Proxmox
        has not yet answered is tried for 10 s only.
      - After a dropped connection, a 595, a 596, or a proxy's error such as 429, 502 or 524, a read is repeated. A
        write is repeated with the same digest or id, so it takes effect once. An expired ticket is renewed, and a
        rejected password or token is never retried.
    type: int
  wait_timeout:
    description:
      - The longest wait for a task, a lock or an address, in seconds.
      - A step that meets a lock, or no quorum, is tried again for this long. A guest that was edited or migrated
        meanwhile is planned again. A task that ends with warnings has succeeded, and they become Ansible's.
    type: int
    default: 1800
attributes:
  check_mode:
    description: Can tell what a real run would do, sending only reads.
    support: full
  action_group:
    description: Takes its connection from C(module_defaults) under C(group/steady.proxmox.all).
    support: full
    membership: [steady.proxmox.all]
  async:
    description: Can run with the C(async) keyword.
    support: full
requirements:
  - Proxmox VE 8 or 9
  - proxmoxer
  - requests
notes:
  - Null and empty text mean that an option is not given.
  - A login in options beats one in the environment. On the same level, a token beats a password.
  - The module talks only to the API. Run it on the controller, with C(delegate_to) set to C(localhost) in a play whose
    hosts are guests.
  - Secrets are masked in all output. Ansible masks any text that equals one, so with the password C(ubuntu), the name
    C(ubuntu-1) is shown as C(********-1).
  - Do not pass a secret by the keyword C(environment). Ansible prints that at C(-vvv) for a task that runs as a
    separate program.
"""
