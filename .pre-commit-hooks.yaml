- id: fumarole-check
  name: fumarole check
  description: Find mistakes and traps in Volcano scheduler configurations
  entry: fumarole check
  language: python
  files: (?i)(volcano|scheduler|tiers).*\.(ya?ml|json|conf)$
  require_serial: true
