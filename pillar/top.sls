# Later files win. Mappings are merged key by key; a list replaces the earlier one.
base:
  '*':
    - defaults
    - addons
    - checksums
    - site
