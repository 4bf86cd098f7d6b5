guest_api_host: [pve1.example.com, pve2.example.com, pve3.example.com]
guest_ca_path: /etc/ansible/pve-root-ca.pem
