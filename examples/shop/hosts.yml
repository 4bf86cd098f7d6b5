---
proxmox_guests:
  hosts:
    shop-base:  # the template
  children:
    shop:
      hosts:
        cache:
      children:
        vms:
          children:
            db:
              hosts:
                db[1:2]:
            web:
              hosts:
                web[01:12]:
